"""What an evaluation has found. Its text is fit to share."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..model import Model
from .metrics import TOLERANCE_MM


@dataclass(frozen=True)
class Score:
    setting: str
    """The name of the model, settings or folder that the contour comes from."""
    case: str
    side: str
    measures: dict[str, float]
    failure: str = ""
    remark: str = ""
    edit_at: str = ""
    """Where the slices to edit are."""


@dataclass(frozen=True)
class Unscored:
    """A gland or, without a side, a whole case that has no usable reference. With a setting, only that one lacks it."""

    case: str
    side: str
    reason: str
    setting: str = ""
    is_unreadable: bool = False


@dataclass(frozen=True)
class Overlay:
    dice: float
    setting: str
    case: str
    png: bytes


@dataclass(frozen=True)
class ScoredCase:
    name: str
    voxel_zyx_mm: tuple[float, ...]
    checksum: str
    """Of the scan and its references, which shows a later check to be on the same cases."""
    dose: str
    """Whether its dose was used, or what there is to say of it."""


@dataclass
class FolderFacts:
    """Of a folder of contours that were made elsewhere."""

    makers: Counter[str] = field(default_factory=Counter)
    """The number of glands by who drew them, as far as their files say."""
    unmatched_files: int = 0


@dataclass
class Results:
    """A score for each usable reference and each source of contours, and pictures of the worst cases."""

    scores: list[Score] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    unscored: list[Unscored] = field(default_factory=list)
    missing: list[Unscored] = field(default_factory=list)
    """The glands that have a reference, and that a folder of contours lacks."""
    cases: list[ScoredCase] = field(default_factory=list)
    patients: dict[str, int] = field(default_factory=dict)
    """A number for each case."""
    models: dict[str, Model] = field(default_factory=dict)
    """By setting. Cross-validation has none, since each fold trains its own."""
    folders: dict[str, FolderFacts] = field(default_factory=dict)
    passed_over: int = 0
    """The entries of the folder of cases that belong to no case."""
    automatic_references: int = 0
    """Those whose files say that a program drew them, whether or not someone has corrected them."""
    surface_mm: float = TOLERANCE_MM

    @property
    def settings(self) -> list[str]:
        return [*self.models, *self.folders] or list(dict.fromkeys(score.setting for score in self.scores))

    @property
    def judged(self) -> list[str]:
        """The settings that pass or fail. Beside a model, contours from elsewhere are there for comparison."""
        return list(self.models) or self.settings

    @property
    def glands(self) -> set[tuple[str, str]]:
        """The case and side of each usable reference."""
        return {(score.case, score.side) for score in self.scores} | {(one.case, one.side) for one in self.missing}

    @property
    def common_glands(self) -> set[tuple[str, str]]:
        """Those that no setting lacks."""
        return self.glands - {(one.case, one.side) for one in self.missing}

    def values(self, setting: str, measure: str = "dice", *, common: bool = False) -> dict[tuple[str, str], float]:
        """By case and side. Only the `common` glands can be compared between settings."""
        wanted = self.common_glands if common else self.glands
        scores = (score for score in self.scores if score.setting == setting and measure in score.measures)
        return {key: score.measures[measure] for score in scores if (key := (score.case, score.side)) in wanted}

    def mean(self, setting: str, measure: str = "dice", *, common: bool = False) -> float | None:
        values = list(self.values(setting, measure, common=common).values())
        return float(np.mean(values)) if values else None

    def failures(self, setting: str) -> int:
        return sum(score.setting == setting and bool(score.failure) for score in self.scores)

    def gaps(self) -> list[str]:
        """A sentence on each setting that lacks glands."""
        total, lacking = len(self.glands), Counter(one.setting for one in self.missing)
        return [
            f"{setting} lacks {count} of the {total} glands. If those counted as 0, its mean Dice would be "
            f"{sum(self.values(setting).values()) / total:.3f}."
            for setting, count in lacking.items()
        ]
