"""Score a model on a folder of contoured cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError
from . import options
from .console import Console

if TYPE_CHECKING:
    from ..evaluation.scoring import Evaluation


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="cases in any form that an atlas takes")
    options.add_output(parser, "OUT", "the folder for scores.csv and report.html")
    options.add_model_source(parser, reads_contours=True)


def run(arguments: Namespace, console: Console) -> None:
    from ..evaluation.report import check_report
    from ..evaluation.scoring import evaluate

    check_report(arguments.output, arguments.overwrite)
    model, progress = options.ModelSource(arguments).load(console)
    names, reviewed = options.structures(arguments), arguments.reviewed
    evaluation = evaluate(
        arguments.folder, model, names=names, reviewed=reviewed, progress=progress, notify=console.note
    )
    finish(evaluation, arguments, console)


def finish(evaluation: "Evaluation", arguments: Namespace, console: Console) -> None:
    from ..evaluation.report import write_report

    page = write_report(evaluation, arguments.output, overwrite=arguments.overwrite, notify=console.note)
    means = {setting: evaluation.mean(setting) for setting in evaluation.settings}
    lines = [f"{name}: mean Dice {mean:.3f} on {len(evaluation.values(name))} glands" for name, mean in means.items()]
    if evaluation.unscored:
        lines.append(f"Not scored, for want of a usable reference: {len(evaluation.unscored)} cases or glands")
    values = {"report": page, "mean_dice": means, "not_scored": len(evaluation.unscored)}
    console.result(values, "\n".join([*lines, f"Wrote {page}"]))
    if failures := sum(bool(score.failure) for score in evaluation.scores):
        raise ParotidSegError(f"{failures} glands failed and count with a Dice of 0; {page} says why")
