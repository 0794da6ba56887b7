"""Outline the glands in every scan of a folder. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from ..errors import ParotidSegError
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="image files, and sub-folders of one scan each")
    options.add_output(parser, "OUT", "the folder for the results")
    formats = ("nrrd", "seg.nrrd", "nii.gz", "mha", "dcm")
    parser.add_argument("--format", choices=formats, default="nrrd", help="the labels' format (default: nrrd)")
    parser.add_argument("--jobs", type=options.count, help="scans at a time (default: one a core)")
    options.add_side(parser)
    options.add_label_options(parser)
    options.add_model_source(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..batch.run import batch_cases, run_batch
    from ..batch.summary import SHEET, SUMMARY

    out, names = arguments.output, options.output_names(arguments)
    if arguments.atlas:  # refuse a wrong folder before the training, not after it
        batch_cases(arguments.folder, out, arguments.overwrite)
        if out.resolve().is_relative_to(arguments.atlas.resolve()):
            raise ParotidSegError(f"the output {out} lies in the atlas; choose a folder outside it")
    model_file, progress = options.model_file(arguments, console)
    outcomes = run_batch(
        arguments.folder,
        out,
        model_file,
        extension=arguments.format,
        dicom_seg=arguments.dicom_seg,
        sides=options.sides(arguments),
        names=names,
        jobs=arguments.jobs,
        overwrite=arguments.overwrite,
        progress=progress,
    )
    for outcome in outcomes:
        if outcome.message:
            console.note(f"{outcome.name}: {outcome.message}")
    tally = Counter(outcome.status for outcome in outcomes)
    counts = {status: tally[status] for status in ("done", "skipped", "failed")}
    text = "{done} done, {skipped} already done, {failed} failed.".format(**counts)
    console.result(counts | {"summary": out / SUMMARY, "sheet": out / SHEET}, f"{text} Review them in {out / SHEET}")
    if counts["failed"]:
        raise ParotidSegError(f"{counts['failed']} of {len(outcomes)} cases failed; {out / SUMMARY} says why")
