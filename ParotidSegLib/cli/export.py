"""Write labels, as they were edited, in another format such as an RTSTRUCT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import given_labels, options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    given_labels.add_arguments(parser)
    parser.add_argument("--scan", type=Path, required=True, help="the CT that the labels belong to")
    options.add_output(parser, "FILE", ".dcm, .seg.nrrd, .nrrd, .nii.gz or .mha")
    options.add_label_options(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.labels import check_format, labels_of, write_labels
    from ..io.outputs import check_output, kept_note

    names, output = options.output_names(arguments), arguments.output
    scan = given_labels.read_scan(arguments, console)
    check_format(output, scan, dicom_seg=arguments.dicom_seg)
    check_output(output, overwrite=arguments.overwrite, inputs=[arguments.labels, *scan.files])
    glands = given_labels.admit(arguments, scan, console)
    kept = write_labels(output, labels_of(glands, scan), scan, dicom_seg=arguments.dicom_seg, names=names)
    if kept:
        console.note(kept_note(kept))
    given_labels.report(glands, {"kept": kept}, output, console)
