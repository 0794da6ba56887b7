"""Score models, and contours made elsewhere, on a folder of contoured cases, and write a commissioning report."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError, UsageError
from ..events import EvaluateResult
from ..progress import Progress
from . import options
from .console import Console

if TYPE_CHECKING:
    from ..evaluation.scoring import Evaluation
    from ..model import Model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="cases in any form that an atlas takes")
    options.add_output(parser, "OUT", "the folder for scores.csv and report.html")
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        default=[],
        type=options.model_file,
        metavar="MODEL",
        help="a model file, or the word builtin; may be repeated (default: the built-in model, if nothing is named)",
    )
    parser.add_argument(
        "--contours",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="contours made elsewhere, named after the cases or drawn on their DICOM series; may be repeated",
    )
    options.add_doses(parser)
    parser.add_argument(
        "--surface-mm",
        type=float,
        metavar="MM",
        help="how far outlines may differ, for surface Dice, added path length and slices to edit (default: 2.85)",
    )
    parser.add_argument(
        "--tolerance",
        action="append",
        default=[],
        metavar="LIMIT",
        help="dice=0.8 limits a measure's mean, worst:dice=0.6 every gland, and loss:dice=0.01 how much worse the "
        "first source is than the others; may be repeated. The exit code is 1 unless all are met",
    )
    options.add_structures(parser)
    options.add_reviewed(parser)
    options.add_training(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..evaluation.metrics import TOLERANCE_MM
    from ..evaluation.report import check_report
    from ..evaluation.scoring import evaluate
    from ..evaluation.tolerances import read_tolerances

    model_count = len(arguments.models) + bool(arguments.atlas)
    if arguments.contours and not model_count and arguments.cut is not None:
        raise UsageError("--cut has no effect on --contours; name a --model too")
    read_tolerances(arguments.tolerance, model_count + len(arguments.contours))  # before an atlas is trained on
    check_report(arguments.output, arguments.overwrite)
    models, progress = _models(arguments, console)
    evaluation = evaluate(
        arguments.folder,
        models,
        contours=arguments.contours,
        doses=arguments.doses,
        surface_mm=TOLERANCE_MM if arguments.surface_mm is None else arguments.surface_mm,
        tolerances=arguments.tolerance,
        names=options.structures(arguments),
        reviewed=arguments.reviewed,
        progress=progress,
        notify=console.note,
    )
    finish(evaluation, arguments, console)


def _models(arguments: Namespace, console: Console) -> "tuple[dict[str, Model], Progress]":
    """By their names in the report, the atlas's first. One that is scored alone goes by its method."""
    from ..evaluation.scoring import path_names
    from ..io.listing import unique_names
    from ..model import BUILTIN_FILE, load_model

    paths = arguments.models or ([] if arguments.atlas or arguments.contours else [BUILTIN_FILE])
    models = [load_model(path) for path in paths]
    progress: Progress = console.progress
    if arguments.cut is not None:
        models = [model.with_cut(arguments.cut) for model in models]
    names = [
        ("built-in",) * 2 if path == BUILTIN_FILE else (model.about.name or path.stem, path_names(path)[1])
        for path, model in zip(paths, models, strict=True)
    ]
    if arguments.atlas:
        trained, progress = options.ModelSource(arguments).load(console)
        models, names = [trained, *models], [path_names(arguments.atlas), *names]
    if len(models) == 1 and not arguments.contours:
        return {models[0].settings.label: models[0]}, progress
    return dict(zip(unique_names(names), models, strict=True)), progress


def finish(evaluation: "Evaluation", arguments: Namespace, console: Console) -> None:
    from ..evaluation.report import write_report

    page = write_report(evaluation, arguments.output, overwrite=arguments.overwrite, notify=console.note)
    means, verdict = {setting: evaluation.mean(setting) or 0.0 for setting in evaluation.settings}, evaluation.verdict
    lines = [f"{name}: mean Dice {mean:.3f} on {len(evaluation.values(name))} glands" for name, mean in means.items()]
    lines += evaluation.gaps()
    if evaluation.missing and len(means) > 1 and (common := evaluation.common_glands):
        fair = ", ".join(f"{name} {evaluation.mean(name, common=True):.3f}" for name in means)
        lines.append(f"Mean Dice on the {len(common)} glands that all have: {fair}")
    if evaluation.unscored:
        lines.append(f"Not scored, for want of a usable reference: {len(evaluation.unscored)} cases or glands")
    if verdict.checks:
        lines += [*map(str, verdict.checks), verdict.words]
    values = EvaluateResult(
        report=str(page),
        mean_dice=means,
        failed=sum(map(evaluation.failures, evaluation.judged)),
        not_scored=len(evaluation.unscored),
        missing=Counter(one.setting for one in evaluation.missing),
        passed=verdict.passed,
        verdict=verdict.words,
    )
    console.result(values, "\n".join([*lines, f"Wrote {page}"]))
    if verdict.passed is False:
        raise ParotidSegError(f"the tolerances are not met; {page} says why")
    if failures := values["failed"]:
        raise ParotidSegError(f"{failures} glands failed and count with a Dice of 0; {page} says why")
