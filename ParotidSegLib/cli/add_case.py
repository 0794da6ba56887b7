"""Add a scan and its corrected labels to an atlas, under a neutral name."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import given_labels
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN")
    given_labels.add_arguments(parser)
    parser.add_argument("--atlas", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace the case added earlier for the same scan")


def run(arguments: Namespace, console: Console) -> None:
    from ..atlas.add_case import add_case

    scan = given_labels.read_scan(arguments, console)
    glands = given_labels.admit(arguments, scan, console, to_learn_from=True)
    case = add_case(arguments.atlas, scan, glands, replace=arguments.overwrite, notify=console.note)
    given_labels.report(glands, {"case": case.name}, case, console)
