"""Outline the glands in one scan."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import ParotidSegError
from ..files import check_output, write_bytes
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a CT: NRRD, NIfTI, MetaImage or a DICOM folder")
    options.add_output(parser, "FILE", "the labels: .nrrd, .nii.gz, .mha, .seg.nrrd, or .dcm for an RTSTRUCT")
    parser.add_argument("--probability", type=Path, metavar="FILE", help="also write the probability of gland")
    parser.add_argument("--preview", type=Path, metavar="PNG", help="also write a picture")
    options.add_side(parser)
    options.add_series(parser)
    options.add_label_options(parser)
    options.add_model_source(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.labels import check_format, write_image, write_labels
    from ..io.scan import read_scan
    from ..model import load_model
    from ..segmentation import segment
    from ..volume import Volume

    names = options.output_names(arguments)
    outputs = [path for path in (arguments.output, arguments.probability, arguments.preview) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ParotidSegError("two outputs have the same name; give each its own")
    if arguments.probability and not arguments.probability.name.lower().endswith((".nrrd", ".nii", ".nii.gz", ".mha")):
        raise ParotidSegError(f"{arguments.probability} cannot hold a probability; use .nrrd, .nii.gz or .mha")
    check_format(arguments.output, dicom_seg=arguments.dicom_seg)
    console.progress(0, "Reading the scan")
    scan = read_scan(arguments.scan, arguments.series)
    check_format(arguments.output, scan, dicom_seg=arguments.dicom_seg)
    for path in outputs:
        check_output(path, overwrite=arguments.overwrite, inputs=[*scan.files, *options.model_source_files(arguments)])
    model_file, progress = options.model_file(arguments, console)
    result = segment(scan, load_model(model_file), sides=options.sides(arguments), progress=progress)
    write_labels(arguments.output, result.labels, scan, dicom_seg=arguments.dicom_seg, names=names)
    if arguments.probability:
        write_image(arguments.probability, result.probability_image())
    if arguments.preview:
        from ..reports.preview import preview_png

        write_bytes(arguments.preview, preview_png(Volume.view_of(scan.image), result.masks))
    glands = result.glands.values()
    text = "\n".join([*map(str, glands), f"Wrote {', '.join(map(str, outputs))}"])
    console.result({"glands": [vars(gland) for gland in glands]}, text)
