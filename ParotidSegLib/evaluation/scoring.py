"""Scoring models on contoured cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..atlas.prepared import scan_digest
from ..atlas.reading import AtlasCase, ContouredCase, find_cases, read_case
from ..errors import ParotidSegError
from ..model import Model, load_model
from ..progress import Progress, silent
from ..reports.preview import preview_png
from ..segmentation import Result, segment
from ..sides import Side
from ..volume import Volume, bounding_box
from .metrics import NO_OVERLAP, agreement

_OVERLAYS = 6


@dataclass(frozen=True)
class Score:
    setting: str
    case: str
    side: str
    measures: dict[str, float]
    failure: str = ""


@dataclass(frozen=True)
class Overlay:
    dice: float
    setting: str
    case: str
    png: bytes


@dataclass
class Evaluation:
    """A score for each contoured gland and setting, and pictures of the worst cases."""

    scores: list[Score] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)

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

    def add_case(self, case: AtlasCase, models: Mapping[str, Model]) -> None:
        """A case that cannot be read fails on both sides."""
        try:
            content = read_case(case)
            if not content.masks:
                raise ParotidSegError("; ".join(content.problems))
        except ParotidSegError as error:
            self.scores += [
                Score(name, case.name, s.word, dict(NO_OVERLAP), str(error)) for name in models for s in Side
            ]
            return
        digest = scan_digest(content.scan)
        for setting, model in models.items():
            if digest in model.scan_digests:
                raise ParotidSegError(f"the model was trained on {case.name}; score other cases, or cross-validate")
            try:
                self._add_result(setting, case.name, content, segment(content.scan, model))
            except ParotidSegError as error:
                self.scores += [Score(setting, case.name, s.word, dict(NO_OVERLAP), str(error)) for s in content.masks]

    def _add_result(self, setting: str, name: str, content: ContouredCase, result: Result) -> None:
        labels, references = Volume.view_of(result.labels), {}
        for side, image in content.masks.items():
            reference, gland = Volume.view_of(image), result.glands[side]
            references[side] = reference[bounding_box(reference.array, 1)]
            measures = agreement(labels.array == side.value, reference.array > 0, labels.grid.spacing_mm) | {
                "volume_ml": gland.volume_ml,
                "reference_ml": float(references[side].array.sum() * reference.grid.voxel_ml),
                "confidence": gland.confidence,
            }
            self.scores.append(Score(setting, name, side.word, measures, "" if gland.volume_ml else "no gland found"))
        lowest = min(score.measures["dice"] for score in self.scores[-len(references) :])
        if len(self.overlays) < _OVERLAYS or lowest < self.overlays[-1].dice:
            png = preview_png(Volume.view_of(content.scan.image), result.masks, references)
            overlays = [*self.overlays, Overlay(lowest, setting, name, png)]
            self.overlays = sorted(overlays, key=lambda overlay: overlay.dice)[:_OVERLAYS]


def evaluate(
    folder: Path | str,
    model: Model | None = None,
    *,
    names: Mapping[Side, str] | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score a model, by default the built-in one, on a folder of contoured cases that it was not trained on."""
    model, cases, evaluation = model or load_model(), find_cases(Path(folder), names), Evaluation()
    for number, case in enumerate(cases):
        progress(number / len(cases), "Scoring the cases")
        evaluation.add_case(case, {model.settings.label: model})
    return evaluation
