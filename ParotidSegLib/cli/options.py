"""Options that several commands share, and what they mean."""

import argparse
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import ParotidSegError
from ..progress import Progress, span
from ..settings import METHODS, OPTIONS, Settings
from ..sides import Side
from .console import Console


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def add_output(parser: ArgumentParser, metavar: str, help: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace existing results")


def add_series(parser: ArgumentParser) -> None:
    parser.add_argument("--series", help="the UID or number of the DICOM series, where a folder has several")


def add_structures(parser: ArgumentParser) -> None:
    for side in Side:
        parser.add_argument(f"--{side.word}", metavar="NAME", help=f"the {side.word} gland's structure in the cases")


def structures(arguments: Namespace) -> dict[Side, str]:
    return {side: name for side in Side if (name := getattr(arguments, side.word))}


def add_label_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dicom-seg", action="store_true", help="write .dcm as DICOM SEG, not as an RTSTRUCT")
    for side in Side:
        help = f"the {side.word} gland's name in the output (default: %(default)s)"
        parser.add_argument(f"--{side.word}-name", default=side.structure_name, metavar="NAME", help=help)


def output_names(arguments: Namespace) -> dict[Side, str]:
    from ..io.labels import structure_names

    return structure_names({side: getattr(arguments, f"{side.word}_name") for side in Side})


def add_side(parser: ArgumentParser) -> None:
    parser.add_argument("--side", choices=[side.word for side in Side], help="outline only this gland")


def sides(arguments: Namespace) -> list[Side]:
    return [side for side in Side if arguments.side in (None, side.word)]


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("settings for training")
    for option in OPTIONS:
        kind, default = type(option.default), option.default
        only = "" if option.methods == METHODS else f" For {' and '.join(option.methods)}."
        help = f"{option.help}{only} Default: {','.join(default) if kind is tuple else default}."
        if kind is bool:
            group.add_argument(option.flag, action=argparse.BooleanOptionalAction, help=help)
        elif kind is tuple:
            help += f" Any of {', '.join(option.choices)}, joined by commas."
            group.add_argument(option.flag, action="extend", type=lambda text: text.split(","), help=help)
        else:
            group.add_argument(option.flag, type=kind, choices=option.choices or None, help=help)


def given_settings(arguments: Namespace) -> dict[str, Any]:
    return {option.name: value for option in OPTIONS if (value := getattr(arguments, option.name)) is not None}


def checked_settings(given: dict[str, Any]) -> Settings:
    """A setting that the method would ignore is refused."""
    settings = Settings(**given)
    for option in OPTIONS:
        if getattr(settings, option.name) != option.default and settings.method not in option.methods:
            raise ParotidSegError(
                f"{option.flag} does not apply to {settings.method}; add --method {option.methods[-1]}"
            )
    return settings


def add_model_source(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, help="a model file (default: the built-in model)")
    source.add_argument("--atlas", type=Path, help="a folder of contoured cases; its model is trained once and cached")
    add_structures(parser)
    add_settings(parser)


def model_source_files(arguments: Namespace) -> list[Path]:
    """The files that the model comes from, which no output may replace."""
    from ..atlas.reading import find_cases
    from ..model import BUILTIN_FILE

    if arguments.atlas:
        return [path for case in find_cases(arguments.atlas) for path in case.files]
    return [arguments.model or BUILTIN_FILE]


def model_file(arguments: Namespace, console: Console) -> tuple[Path, Progress]:
    """The model that the options name, trained now if need be, and the progress callback for the work that remains."""
    given = given_settings(arguments)
    if not arguments.atlas:
        if given:
            raise ParotidSegError(
                f"--{next(iter(given)).replace('_', '-')} needs --atlas: a model has its own settings"
            )
        return model_source_files(arguments)[0], console.progress
    from ..atlas.cases import Atlas
    from ..atlas.training import trained_model_file

    atlas, settings, reached = Atlas(arguments.atlas, structures(arguments)), checked_settings(given), 0.0

    def training(fraction: float, step: str) -> None:
        nonlocal reached
        reached = 0.8 * fraction
        console.progress(reached, step)

    return trained_model_file(atlas, settings, training, console.note), span(console.progress, reached, 1)
