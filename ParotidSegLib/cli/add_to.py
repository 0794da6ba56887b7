"""`--add-to`, which `segment` and `export` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path

from ..sides import Side
from . import options
from .console import Console


def add_argument(parser: ArgumentParser) -> None:
    help = "write the .dcm as a copy of this structure set, with the glands added"
    parser.add_argument("--add-to", type=Path, metavar="RTSTRUCT", help=help)


def report_names(arguments: Namespace, sides: Collection[Side], console: Console) -> dict[str, str]:
    """What the glands were called in the output, by side. A name that had to change gets a note."""
    from ..io.labels import structure_names

    asked = options.output_names(arguments)
    names = structure_names(asked, add_to=arguments.add_to)
    for side in sides:
        if names[side] != asked[side]:
            console.note(f"the set has a {side.word} parotid or that name already; the added gland is {names[side]}")
    return {side.word: names[side] for side in sides}
