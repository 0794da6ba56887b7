"""What `export` and `add-case` share: they take a scan and a file of labels for it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..events import LabelsResult
from ..sides import Side
from . import options
from .console import Console

if TYPE_CHECKING:
    from ..io.scan import Scan
    from ..io.structures.gland import Gland


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a label map, .seg.nrrd, RTSTRUCT or DICOM SEG")
    options.add_series(parser)
    options.add_structures(parser)
    options.add_reviewed(parser)
    help = "the labels were made for a resampled or cropped copy of this scan, or this is the copy"
    parser.add_argument("--resampled", action="store_true", help=help)


def read_scan(arguments: Namespace, console: Console, add_to: Path | None = None) -> "Scan":
    from ..io import scan

    console.progress(0, "Reading the scan")
    read = scan.read_scan(arguments.scan, arguments.series, contours=add_to or arguments.labels)
    for note in read.notes:
        console.note(note)
    return read


def admit(arguments: Namespace, scan: "Scan", console: Console, *, to_learn_from: bool = False) -> "dict[Side, Gland]":
    from ..atlas import admission

    console.progress(0.4, "Checking the glands")
    return admission.admit(
        arguments.labels,
        scan,
        options.structures(arguments),
        notify=console.note,
        reviewed=arguments.reviewed,
        resampled=arguments.resampled,
        to_learn_from=to_learn_from,
    )


def report(glands: "Mapping[Side, Gland]", values: dict[str, Any], written: Path, console: Console) -> None:
    origins = {side.word: gland.origin.value for side, gland in glands.items()}
    left_out = [side.word for side in Side if side not in glands]
    lines = [f"{side.title()} gland: {origin}" for side, origin in origins.items()]
    console.result(
        {**values, **LabelsResult(origins=origins, left_out=left_out)}, "\n".join([*lines, f"Wrote {written}"])
    )
