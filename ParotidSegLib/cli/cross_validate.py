"""Measure one setting, or several side by side, on an atlas."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..settings import OPTIONS, Settings
from . import options
from .console import Console
from .evaluate import finish


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("atlas", type=Path, metavar="ATLAS")
    options.add_output(parser, "OUT", "the folder for scores.csv and report.html")
    parser.add_argument("--folds", type=options.count, help="groups of patients (default: leave one out)")
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        metavar="CHANGES",
        help='also run these changes to the settings, such as "vote=point-wise location=off"; may be repeated',
    )
    options.add_structures(parser)
    options.add_reviewed(parser)
    options.add_settings(parser)


def _changes(text: str) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for word in text.split():
        name, _, value = word.partition("=")
        try:
            (option,) = (option for option in OPTIONS if option.name == name.replace("-", "_"))
            kind = type(option.default)
            if kind is bool:
                changes[option.name] = {"on": True, "true": True, "off": False, "false": False}[value.lower()]
            else:
                changes[option.name] = value if kind is tuple else kind(value)
        except (KeyError, ValueError) as error:
            raise UsageError(f"cannot read {word!r} in --compare; write SETTING=VALUE, or =on or =off") from error
    return changes


def _compared(arguments: Namespace) -> list[Settings]:
    """The settings as given, and then under each --compare. An option is enough if one of these runs uses it."""
    given = options.given_settings(arguments)
    runs = [Settings(**given)]
    for text in arguments.compare:
        changes = _changes(text)
        settings = Settings(**given | changes)
        options.refuse_unused(changes, [settings])
        if settings.in_effect in [run.in_effect for run in runs]:
            raise UsageError(f"--compare {text!r} has no effect: those settings are run already")
        runs.append(settings)
    options.refuse_unused(given, runs)
    return runs


def run(arguments: Namespace, console: Console) -> None:
    from ..evaluation.cross_validation import cross_validate
    from ..evaluation.report import check_report

    settings = _compared(arguments)
    check_report(arguments.output, arguments.overwrite)
    evaluation = cross_validate(
        arguments.atlas,
        settings,
        folds=arguments.folds,
        names=options.structures(arguments),
        reviewed=arguments.reviewed,
        progress=console.progress,
        notify=console.note,
    )
    finish(evaluation, arguments, console)
