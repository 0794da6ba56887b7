"""What the command prints under `--events`, as types. The Slicer module reads these, and never a message's words."""

from typing import TypedDict, final

from . import errors


@final
class ProgressEvent(TypedDict):
    progress: float
    step: str


@final
class NoteEvent(TypedDict):
    note: str


class ErrorEvent(TypedDict):
    error: str
    kind: str
    """The name of the exception's class."""


def error_of(event: ErrorEvent) -> errors.ParotidSegError:
    """The exception that the command raised or, for one of Python's own, a plain ParotidSegError."""
    kinds = {kind.__name__: kind for kind in errors.ParotidSegError.__subclasses__()}
    return kinds.get(event["kind"], errors.ParotidSegError)(event["error"])


class GlandResult(TypedDict):
    side: str
    volume_ml: float
    mean_hu: float | None
    confidence: float
    reasons: list[str]


class SegmentResult(TypedDict):
    glands: list[GlandResult]
    marks: dict[str, str]
    """By side, for each gland that was found."""
    names: dict[str, str]
    """By side, what the output calls each gland."""
    notes: list[str]


class LabelsResult(TypedDict):
    origins: dict[str, str]
    """By side: automatic, corrected or manual."""
    left_out: list[str]


class ExportResult(LabelsResult):
    names: dict[str, str]


class AddCaseResult(LabelsResult):
    case: str


class CaseResult(TypedDict):
    name: str
    left: str | None
    right: str | None
    left_ml: float | None
    right_ml: float | None
    problems: list[str]


class CheckAtlasResult(TypedDict):
    cases: list[CaseResult]
    passed_over: list[str]


class TrainResult(TypedDict):
    model: str
    cases: int


class BatchResult(TypedDict):
    done: int
    skipped: int
    failed: int
    passed_over: int
    summary: str
    sheet: str


class CrossValidateResult(TypedDict):
    report: str
    mean_dice: dict[str, float]
    failed: int


class EvaluateResult(CrossValidateResult):
    """Glands, of the sources that are judged. These, or a tolerance, make the exit code 1."""

    not_scored: int
    """Cases or glands without a usable reference."""
    missing: dict[str, int]
    """For each folder of contours that lacks some, the number of glands."""
    passed: bool | None
    """None without tolerances."""
    verdict: str
