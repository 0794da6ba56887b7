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
    options.add_model_source(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..evaluation.report import check_report
    from ..evaluation.scoring import evaluate
    from ..model import load_model

    check_report(arguments.output, arguments.overwrite)
    model_file, progress = options.model_file(arguments, console)
    names = options.structures(arguments)
    finish(evaluate(arguments.folder, load_model(model_file), names=names, progress=progress), arguments, console)


def finish(evaluation: "Evaluation", arguments: Namespace, console: Console) -> None:
    from ..evaluation.report import write_report

    page = write_report(evaluation, arguments.output, overwrite=arguments.overwrite)
    means = {setting: evaluation.mean(setting) for setting in evaluation.settings}
    lines = [f"{name}: mean Dice {mean:.3f} on {len(evaluation.values(name))} glands" for name, mean in means.items()]
    console.result({"report": page, "mean_dice": means}, "\n".join([*lines, f"Wrote {page}"]))
    if failures := sum(bool(score.failure) for score in evaluation.scores):
        raise ParotidSegError(f"{failures} glands failed and count with a Dice of 0; {page} says why")
