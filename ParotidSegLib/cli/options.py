"""Options that several commands share, and what they mean. One that would have no effect is a usage error."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..errors import UsageError
from ..progress import Progress, span
from ..settings import METHODS, OPTIONS, Settings
from ..sides import Side
from .console import Console

if TYPE_CHECKING:
    from ..atlas.cases import Atlas
    from ..model import Model

_Options: TypeAlias = argparse._ActionsContainer
"""A parser, or a group of its options."""
_TRAINING_SHARE = 0.8
"""Of the progress bar, when a command has to train before it starts."""


def check(arguments: Namespace) -> None:
    """Run the checks that came with the command's options."""
    if getattr(arguments, "json", False) and arguments.events:
        raise UsageError("--json has no effect with --events, which prints JSON itself; give one of them")
    for one in getattr(arguments, "checks", []):
        one(arguments)


def _add_check(parser: ArgumentParser, one: Callable[[Namespace], None]) -> None:
    parser.set_defaults(checks=[*(parser.get_default("checks") or []), one])


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def add_output(parser: ArgumentParser, metavar: str, help: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace existing results")


def add_doses(parser: ArgumentParser) -> None:
    help = "doses that are named after the cases, in place of the cases' own"
    parser.add_argument("--doses", type=Path, metavar="FOLDER", help=help)


def add_series(parser: ArgumentParser) -> None:
    parser.add_argument("--series", help="the UID or number of the DICOM series, where a folder has several")


def add_structures(parser: _Options) -> None:
    for side in Side:
        parser.add_argument(f"--{side.word}", metavar="NAME", help=f"the {side.word} gland's structure in the cases")


def structures(arguments: Namespace) -> dict[Side, str]:
    return {side: name for side in Side if (name := getattr(arguments, side.word))}


def add_reviewed(parser: _Options) -> None:
    help = "a clinician has reviewed the contours, so ParotidSeg's own unedited ones count too"
    parser.add_argument("--reviewed", action="store_true", help=help)


def add_label_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dicom-seg", action="store_true", help="write .dcm as DICOM SEG, not as an RTSTRUCT")
    for side in Side:
        help = f"the {side.word} gland's name in a .dcm or .seg.nrrd (default: {side.structure_name})"
        parser.add_argument(f"--{side.word}-name", metavar="NAME", help=help)
    _add_check(parser, _check_label_options)


def _check_label_options(arguments: Namespace) -> None:
    output = f".{arguments.format}" if "format" in arguments else arguments.output.name
    if arguments.dicom_seg and not output.lower().endswith(".dcm"):
        raise UsageError(f"--dicom-seg has no effect on {output}; write .dcm")
    for side in _given_names(arguments):
        if not output.lower().endswith((".dcm", ".seg.nrrd")):
            raise UsageError(f"--{side.word}-name has no effect: {output} stores no names; write .dcm or .seg.nrrd")
        if getattr(arguments, "side", None) == side.other.word:
            raise UsageError(f"--{side.word}-name has no effect with --side {side.other.word}")


def _given_names(arguments: Namespace) -> dict[Side, str]:
    return {side: name for side in Side if (name := getattr(arguments, f"{side.word}_name")) is not None}


def output_names(arguments: Namespace) -> dict[Side, str]:
    from ..io.labels import structure_names

    return structure_names(_given_names(arguments))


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
    settings = Settings(**given)
    refuse_unused(given, [settings])
    return settings


def refuse_unused(names: Iterable[str], runs: Sequence[Settings]) -> None:
    """Refuse a setting that was given, even at its default, and that none of the runs uses."""
    for option in OPTIONS:
        if option.name in names and not any(option.name in settings.in_effect for settings in runs):
            method = runs[0].method
            if method in option.methods:
                raise UsageError(f"{option.flag} has no effect: another setting switches off what it controls")
            raise UsageError(f"{option.flag} does not apply to {method}; add --method {option.methods[-1]}")


def model_file(text: str) -> Path:
    """The word `builtin` stands for the built-in model, unless a file has that name."""
    if text.lower().replace("-", "") != "builtin" or Path(text).is_file():
        return Path(text)
    from ..model import BUILTIN_FILE

    return BUILTIN_FILE


def add_model_source(parser: ArgumentParser) -> None:
    """For a command that uses one model, and reads no contours but an atlas's. Add it after the other options."""
    parser.add_argument("--model", type=model_file, help="a model file (default: the built-in model)")
    group = add_training(parser)
    add_structures(group)
    add_reviewed(group)
    _add_check(parser, _check_one_source)


def add_training(parser: ArgumentParser) -> _Options:
    """--atlas and the settings. Few need them, so they stay out of the usage line and come last in the help."""
    parser.usage = f"{parser.format_usage().partition(': ')[2].rstrip()} [training options]"
    group = parser.add_argument_group("training on your own cases")
    group.add_argument("--atlas", type=Path, help="a folder of contoured cases; its model is trained once and cached")
    add_settings(parser)
    _add_check(parser, _check_settings)
    return group


def _check_settings(arguments: Namespace) -> None:
    given = given_settings(arguments)
    for option in OPTIONS:
        if not arguments.atlas and option.name in given and option.name != "cut":
            raise UsageError(f"{option.flag} needs --atlas: a model has its own settings")
    checked_settings(given)


def _check_one_source(arguments: Namespace) -> None:
    if arguments.model and arguments.atlas:
        raise UsageError("--model has no effect with --atlas, which trains a model; give one of them")
    for name in ("left", "right", "reviewed"):
        if not arguments.atlas and getattr(arguments, name) not in (None, False):
            hint = "" if name == "reviewed" else f"; to outline one gland, use --side {name}"
            raise UsageError(f"--{name} needs --atlas: it is about the atlas's contours{hint}")


class ModelSource:
    """The model that the options name. An atlas is listed here, once."""

    def __init__(self, arguments: Namespace) -> None:
        from ..model import BUILTIN_FILE

        self._given = given_settings(arguments)
        self._settings = checked_settings(self._given)
        self._atlas: Atlas | None = None
        self.files: list[Path] = [getattr(arguments, "model", None) or BUILTIN_FILE]
        """Those that the model comes from, which no output may replace."""
        if arguments.atlas:
            from ..atlas import cases

            self._atlas = cases.Atlas(arguments.atlas, structures(arguments), arguments.reviewed)
            self.files = [path for case in self._atlas.cases.values() for path in case.files]
        else:
            from ..atlas.cache import sweep

            sweep()  # as opening an atlas does: a deleted one's patients must not wait for another to be opened

    def load(self, console: Console) -> "tuple[Model, Progress]":
        """The model, trained now if need be, and the progress callback for the work that remains."""
        from ..model import load_model

        if self._atlas is None:
            model = load_model(self.files[0])
            return model.with_cut(self._given["cut"]) if "cut" in self._given else model, console.progress
        from ..atlas.training import trained_model

        reached = 0.0

        def training(fraction: float, step: str) -> None:
            nonlocal reached
            reached = _TRAINING_SHARE * fraction
            console.progress(reached, step)

        model = trained_model(self._atlas, self._settings, training, console.note)
        return model, span(console.progress, reached, 1)
