"""Write labels, as they were edited, in another format such as an RTSTRUCT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..files import check_output
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a label map, .seg.nrrd, RTSTRUCT or DICOM SEG")
    parser.add_argument("--scan", type=Path, required=True, help="the CT that the labels belong to")
    options.add_output(parser, "FILE", ".dcm, .seg.nrrd, .nrrd, .nii.gz or .mha")
    options.add_series(parser)
    options.add_structures(parser)
    options.add_label_options(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.labels import read_labels, write_labels
    from ..io.scan import read_scan

    console.progress(0, "Reading the scan")
    scan = read_scan(arguments.scan, arguments.series)
    check_output(arguments.output, overwrite=arguments.overwrite, inputs=[arguments.labels, *scan.files])
    labels = read_labels(arguments.labels, scan, names=options.structures(arguments))
    write_labels(arguments.output, labels, scan, dicom_seg=arguments.dicom_seg, names=options.output_names(arguments))
    console.result({}, f"Wrote {arguments.output}")
