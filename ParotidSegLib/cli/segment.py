"""Outline the glands in one scan."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import cast

from ..errors import ParotidSegError
from ..events import GlandResult, SegmentResult
from ..files import write_bytes
from . import add_to, options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a CT: NRRD, NIfTI, MetaImage or a DICOM folder")
    options.add_output(parser, "FILE", "the labels: .nrrd, .nii.gz, .mha, .seg.nrrd, or .dcm for an RTSTRUCT")
    parser.add_argument("--probability", type=Path, metavar="FILE", help="also write the probability of gland")
    parser.add_argument("--preview", type=Path, metavar="PNG", help="also write a picture")
    options.add_side(parser)
    options.add_series(parser)
    options.add_label_options(parser)
    add_to.add_argument(parser)
    options.add_model_source(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.images.image_file import write_image
    from ..io.labels import check_format, write_labels
    from ..io.outputs import check_output, keep_if_foreign, kept_note, marked_png
    from ..io.provenance import FIELD
    from ..io.scan import read_scan
    from ..segmentation import segment

    names, original = options.output_names(arguments), arguments.add_to
    outputs = [path for path in (arguments.output, arguments.probability, arguments.preview) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ParotidSegError("two outputs have the same name; give each its own")
    if arguments.probability and not arguments.probability.name.lower().endswith((".nrrd", ".nii", ".nii.gz", ".mha")):
        raise ParotidSegError(f"{arguments.probability} cannot hold a probability; use .nrrd, .nii.gz or .mha")
    check_format(arguments.output, dicom_seg=arguments.dicom_seg, add_to=original)
    console.progress(0, "Reading the scan")
    scan = read_scan(arguments.scan, arguments.series, contours=original)
    for note in scan.notes:
        console.note(note)
    check_format(arguments.output, scan, dicom_seg=arguments.dicom_seg, add_to=original)
    source = options.ModelSource(arguments)
    for path in outputs:
        check_output(path, overwrite=arguments.overwrite, inputs=[*scan.files, *source.files], add_to=original)
    model, progress = source.load(console)
    result = segment(scan, model, sides=options.sides(arguments), progress=progress)
    kept = [keep_if_foreign(path, scan) for path in outputs[1:]]
    kept.append(
        write_labels(
            arguments.output, result.label_map, scan, dicom_seg=arguments.dicom_seg, names=names, add_to=original
        )
    )
    for path in filter(None, kept):
        console.note(kept_note(path))
    if arguments.probability:
        write_image(arguments.probability, result.probability(), {FIELD: str(result.mark.of())})
    if arguments.preview:
        from ..reports.preview import preview_png

        write_bytes(arguments.preview, marked_png(preview_png(scan.volume, result.masks), result.mark))
    glands = result.glands.values()
    text = "\n".join([*map(str, glands), f"Wrote {', '.join(map(str, outputs))}"])
    marks = {side.word: result.mark.of(side).description for side in result.mark.glands}
    reports = [cast(GlandResult, vars(gland)) for gland in glands]
    written = add_to.report_names(arguments, result.mark.glands, console)
    console.result(SegmentResult(glands=reports, marks=marks, names=written, notes=list(scan.notes)), text)
