"""Measure one setting, or several side by side, on an atlas."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import ParotidSegError
from ..settings import OPTIONS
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
            raise ParotidSegError(f"cannot read {word!r} in --compare; write SETTING=VALUE, or =on or =off") from error
    return changes


def run(arguments: Namespace, console: Console) -> None:
    from ..evaluation.cross_validation import cross_validate
    from ..evaluation.report import check_report

    given = options.given_settings(arguments)
    settings = [options.checked_settings(given | _changes(text)) for text in ["", *arguments.compare]]
    check_report(arguments.output, arguments.overwrite)
    names = options.structures(arguments)
    evaluation = cross_validate(
        arguments.atlas, settings, folds=arguments.folds, names=names, progress=console.progress
    )
    finish(evaluation, arguments, console)
