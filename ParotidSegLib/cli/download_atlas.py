"""Download the public OpenKBP atlas. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--part", choices=("atlas", "validation"), default="atlas", help="the 152 cases to train on, or 30 others"
    )
    parser.add_argument("--cases", type=options.count, help="only the first so many")
    parser.add_argument("--url", help="a mirror of the OpenKBP repository")


def run(arguments: Namespace, console: Console) -> None:
    from ..atlas.openkbp import download_atlas

    cases = download_atlas(
        arguments.folder, arguments.part, cases=arguments.cases, url=arguments.url, progress=console.progress
    )
    credit = "They are OpenKBP's (Babier et al., Medical Physics 48, 2021; MIT licence)."
    console.result({"cases": len(cases)}, f"{arguments.folder} holds {len(cases)} cases. {credit}")
