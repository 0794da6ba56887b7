"""Add a scan and its corrected labels to an atlas, under a neutral name."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN")
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a label map, .seg.nrrd, RTSTRUCT or DICOM SEG")
    parser.add_argument("--atlas", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace the case added earlier for the same scan")
    options.add_series(parser)
    options.add_structures(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..atlas.add_case import add_case
    from ..io.labels import read_labels
    from ..io.scan import read_scan

    scan = read_scan(arguments.scan, arguments.series)
    labels = read_labels(arguments.labels, scan, names=options.structures(arguments))
    case = add_case(arguments.atlas, scan, labels, replace=arguments.overwrite)
    console.result({"case": case.name}, f"Wrote {case}")
