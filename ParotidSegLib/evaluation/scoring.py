"""Scoring models on contoured cases."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..atlas.checks import read_references
from ..atlas.folder import AtlasCase, list_atlas
from ..errors import ParotidSegError
from ..io.digests import scan_digest
from ..io.scan import Scan
from ..model import Model, load_model
from ..privacy import shareable
from ..progress import Notify, Progress, each, silent
from ..reports.preview import preview_png
from ..segmentation import Result, segment
from ..sides import Side
from ..volume import Volume
from .metrics import NO_OVERLAP, agreement

_OVERLAYS = 6
_COPY = "it is the model's own result, voxel for voxel; pass --reviewed if a clinician has accepted it"


@dataclass(frozen=True)
class Score:
    setting: str
    case: str
    side: str
    measures: dict[str, float]
    failure: str = ""


@dataclass(frozen=True)
class Unscored:
    """A gland or, without a side, a whole case that has no usable reference."""

    case: str
    side: str
    reason: str


@dataclass(frozen=True)
class Overlay:
    dice: float
    setting: str
    case: str
    png: bytes


@dataclass
class Evaluation:
    """A score for each usable reference and setting, and pictures of the worst cases. Its text is fit to share."""

    scores: list[Score] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    unscored: list[Unscored] = field(default_factory=list)

    @property
    def settings(self) -> list[str]:
        return list(dict.fromkeys(score.setting for score in self.scores))

    def values(self, setting: str, measure: str = "dice") -> dict[tuple[str, str], float]:
        """By case and side."""
        scores = (score for score in self.scores if score.setting == setting and measure in score.measures)
        return {(score.case, score.side): score.measures[measure] for score in scores}

    def mean(self, setting: str, measure: str = "dice") -> float | None:
        values = list(self.values(setting, measure).values())
        return float(np.mean(values)) if values else None

    def add_case(self, case: AtlasCase, models: Mapping[str, Model], notify: Notify) -> None:
        """A segmentation that fails counts as 0. A reference that cannot be used counts in nothing."""

        def shared(message: str) -> str:
            return shareable(message, case.path, case.files)

        def leave_out(side: str, reasons: Sequence[str]) -> None:
            notify(f"not scored: {case.name}{side and f', {side} gland'}: {'; '.join(reasons)}")
            self.unscored.append(Unscored(case.name, side, "; ".join(map(shared, reasons))))

        try:
            content = read_references(case)
        except ParotidSegError as error:
            return leave_out("", [f"unreadable: {error}"])
        if not content.glands:
            return leave_out("", content.problems)
        for side in Side:
            if side not in content.glands:
                leave_out(side.word, content.problems or ["it has no contour"])
        digest = scan_digest(content.scan)
        if any(digest in model.scan_digests for model in models.values()):
            raise ParotidSegError(f"the model was trained on {case.name}; score other cases, or cross-validate")
        results: dict[str, Result | str] = {}
        for setting, model in models.items():
            try:
                results[setting] = segment(content.scan, model)
            except ParotidSegError as error:
                results[setting] = shared(str(error))
        references = dict(content.glands)
        for side, reference in content.glands.items():
            if not case.reviewed and any(_is_copy(reference, result, side) for result in results.values()):
                leave_out(side.word, [_COPY])
                del references[side]
        for setting, result in results.items():
            if isinstance(result, str):
                self.scores += [Score(setting, case.name, side.word, dict(NO_OVERLAP), result) for side in references]
            elif references:
                self._add_result(setting, case.name, content.scan, references, result)

    def _add_result(self, setting: str, name: str, scan: Scan, references: dict[Side, Volume], result: Result) -> None:
        for side, reference in references.items():
            gland = result.glands[side]
            measures = agreement(*_on_one_grid(result.masks[side], reference), reference.grid.spacing_mm) | {
                "volume_ml": gland.volume_ml,
                "reference_ml": float(reference.array.sum() * reference.grid.voxel_ml),
                "confidence": gland.confidence,
            }
            self.scores.append(Score(setting, name, side.word, measures, "" if gland.volume_ml else "no gland found"))
        lowest = min(score.measures["dice"] for score in self.scores[-len(references) :])
        if len(self.overlays) < _OVERLAYS or lowest < self.overlays[-1].dice:
            png = preview_png(scan.volume, result.masks, references)
            overlays = [*self.overlays, Overlay(lowest, setting, name, png)]
            self.overlays = sorted(overlays, key=lambda overlay: overlay.dice)[:_OVERLAYS]

    def check_not_empty(self, folder: Path | str) -> None:
        if not self.scores:
            raise ParotidSegError(f"{folder} has no usable reference contour; check-atlas shows why, case by case")


def _on_one_grid(first: Volume, second: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Two masks that are boxes of one upright grid, within a box that holds both."""
    corners = np.array([[0, 0, 0], np.rint(first.grid.indices(second.grid.index_to_world[:3, 3]))], int)
    starts = corners - corners.min(axis=0)
    ends = starts + np.array([first.grid.shape, second.grid.shape])
    padding = np.stack([starts, ends.max(axis=0) - ends], axis=-1)
    return np.pad(first.array > 0, padding[0]), np.pad(second.array > 0, padding[1])


def _is_copy(reference: Volume, result: Result | str, side: Side) -> bool:
    """Whether a reference is our own result, from which some program has stripped the mark."""
    return not isinstance(result, str) and np.array_equal(*_on_one_grid(result.masks[side], reference))


def evaluate(
    folder: Path | str,
    model: Model | None = None,
    *,
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Evaluation:
    """Score a model, by default the built-in one, on a folder of contoured cases that it was not trained on.

    `notify` is told of everything that is not scored, and why.
    """
    model, listing, evaluation = model or load_model(), list_atlas(Path(folder), names, reviewed=reviewed), Evaluation()
    for line in listing.passed_over:
        notify(line)
    for case in each(listing.cases, progress, "Scoring the cases"):
        evaluation.add_case(case, {model.settings.label: model}, notify)
    evaluation.check_not_empty(folder)
    return evaluation
