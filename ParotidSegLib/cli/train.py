"""Train a model on a folder of contoured cases."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from datetime import date
from pathlib import Path

from . import options
from .console import Console


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError as error:
        raise ArgumentTypeError(f"must be year, month and day, as in 2026-03-31, not {text!r}") from error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("atlas", type=Path, metavar="ATLAS")
    options.add_output(parser, "MODEL", "the model file, by custom named .parotidseg")
    parser.add_argument("--name", default="", help="what reports and describe call the model")
    parser.add_argument("--date", type=_date, metavar="YYYY-MM-DD", help="the model's date (default: today)")
    parser.add_argument("--note", default="", help="a remark that travels with the model; name no patient in it")
    options.add_structures(parser)
    options.add_reviewed(parser)
    options.add_settings(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.outputs import check_output
    from ..model import About

    source = options.ModelSource(arguments)
    check_output(arguments.output, overwrite=arguments.overwrite, inputs=source.files)
    model, _ = source.load(console)
    about = About(arguments.name.strip(), str(arguments.date or date.today()), arguments.note.strip())
    replace(model, about=about).save(arguments.output)
    text = f"Trained on {model.atlas.glands} glands of {model.atlas.cases} cases. Wrote {arguments.output}"
    console.result({"model": arguments.output, "cases": model.atlas.cases}, text)
