"""Outline the glands in every scan of a folder. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from ..errors import ParotidSegError
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="any tree of DICOM and zip files, or image files")
    options.add_output(parser, "OUT", "the folder for the results")
    formats = ("nrrd", "seg.nrrd", "nii.gz", "mha", "dcm")
    parser.add_argument("--format", choices=formats, default="nrrd", help="the labels' format (default: nrrd)")
    parser.add_argument(
        "--add-to-sets",
        action="store_true",
        help="with --format dcm, add the glands to a copy of each CT's structure set",
    )
    parser.add_argument("--jobs", type=options.count, help="scans at a time (default: one a core)")
    options.add_side(parser)
    options.add_label_options(parser)
    options.add_model_source(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..batch.case import DONE, FAILED, PASSED_OVER, SKIPPED
    from ..batch.run import Batch

    out, names = arguments.output, options.output_names(arguments)
    if arguments.atlas and out.resolve().is_relative_to(arguments.atlas.resolve()):
        raise ParotidSegError(f"the output {out} lies in the atlas; choose a folder outside it")
    batch = Batch(
        arguments.folder,
        out,
        extension=arguments.format,
        dicom_seg=arguments.dicom_seg,
        overwrite=arguments.overwrite,
        add_to_sets=arguments.add_to_sets,
    )
    model, progress = options.ModelSource(arguments).load(console)
    finished = batch.run(model, options.sides(arguments), names, arguments.jobs, progress, console.note)
    for outcome in finished.outcomes:
        if outcome.message:
            verdict = f"{PASSED_OVER}: " if outcome.status == PASSED_OVER else ""
            console.note(f"{outcome.name}: {verdict}{outcome.error or outcome.message}")
    if finished.identifying:
        console.note(f"{finished.identifying.name} links the keys to the patients; leave it out of what you share")
    tally = Counter(outcome.status for outcome in finished.outcomes)
    counts = {status.replace(" ", "_"): tally[status] for status in (DONE, SKIPPED, FAILED, PASSED_OVER)}
    text = "{done} done, {skipped} already done, {failed} failed".format(**counts)
    text += f", {tally[PASSED_OVER]} passed over" if tally[PASSED_OVER] else ""
    paths = {"summary": finished.summary, "sheet": finished.sheet}
    console.result(counts | paths, f"{text}. Review them in {finished.sheet}")
    if tally[FAILED]:
        cases = tally.total() - tally[PASSED_OVER]
        raise ParotidSegError(f"{tally[FAILED]} of {cases} cases failed; {finished.summary} says why")
