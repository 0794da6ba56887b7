"""Write labels, as they were edited, in another format such as an RTSTRUCT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import add_to, given_labels, options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    given_labels.add_arguments(parser)
    parser.add_argument("--scan", type=Path, required=True, help="the CT that the labels belong to")
    options.add_output(parser, "FILE", ".dcm, .seg.nrrd, .nrrd, .nii.gz or .mha")
    options.add_label_options(parser)
    add_to.add_argument(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.labels import check_format, labels_of, write_labels
    from ..io.outputs import check_output, kept_note

    names, output, original = options.output_names(arguments), arguments.output, arguments.add_to
    scan = given_labels.read_scan(arguments, console, original)
    check_format(output, scan, dicom_seg=arguments.dicom_seg, add_to=original)
    check_output(output, overwrite=arguments.overwrite, inputs=[arguments.labels, *scan.files], add_to=original)
    glands = given_labels.admit(arguments, scan, console)
    labels = labels_of(glands, scan)
    kept = write_labels(output, labels, scan, dicom_seg=arguments.dicom_seg, names=names, add_to=original)
    if kept:
        console.note(kept_note(kept))
    values = {"kept": kept, "names": add_to.report_names(arguments, glands, console)}
    given_labels.report(glands, values, output, console)
