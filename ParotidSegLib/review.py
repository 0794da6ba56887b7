"""What a clinician should know about a gland before accepting it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .alignment.head import credibility
from .alignment.region import Region
from .alignment.side import GOOD_CORRELATION
from .model import AtlasSummary
from .sides import Side
from .volume import Volume

_UNUSUAL_DEVIATIONS = 2.5
_LEAST_SPREADS = {"log_volume_ml": 0.25, "median_hu": 25}
"""A few cases can be alike by chance."""
_ASYMMETRY = 1.6
_UNLIKE_OTHER_SIDE_HU = 40
_HEAVY_STREAKS_MM = 4
_COST_OF_A_REASON = 0.05


@dataclass(frozen=True)
class GlandReport:
    side: str
    volume_ml: float
    mean_hu: float | None
    confidence: float
    """From 0 to 1. It ranks glands for review; it is not the chance that the contour is right."""
    reasons: list[str]
    """Plain reasons to look twice."""

    def __str__(self) -> str:
        tissue = "" if self.mean_hu is None else f", mean {self.mean_hu:.0f} HU"
        head = f"{self.side.title()} gland: {self.volume_ml:.1f} ml{tissue}, confidence {self.confidence:.2f}"
        return "\n    look twice: ".join([head, *self.reasons])


@dataclass(frozen=True, eq=False)
class Finding:
    """One outlined gland. The probability and the mask share a box of the region's grid."""

    scan: Volume
    """As it was given, unlike the region's voxels."""
    region: Region
    probability: Volume
    mask: Volume

    @cached_property
    def hu(self) -> np.ndarray:
        """The value of each voxel of the gland."""
        return self.scan.resampled(self.mask.grid, order=0)[self.mask.array]

    @property
    def volume_ml(self) -> float:
        return len(self.hu) * self.mask.grid.voxel_ml


def review(findings: Mapping[Side, Finding], atlas: AtlasSummary) -> dict[Side, GlandReport]:
    return {side: _report(side, finding, findings[side.other], atlas) for side, finding in findings.items()}


def _report(side: Side, gland: Finding, other: Finding, atlas: AtlasSummary) -> GlandReport:
    if not gland.volume_ml:
        return GlandReport(side.word, 0.0, None, 0.0, ["No gland was found on this side."])
    reasons = _scan_reasons(gland) + _anatomy_reasons(gland, other, atlas)
    probability = gland.probability.array
    expected_dice = 2 * probability[gland.mask.array].sum() / (probability.sum() + len(gland.hu))
    confidence = float(np.clip(expected_dice - _COST_OF_A_REASON * len(reasons), 0, 1))
    return GlandReport(
        side.word, round(gland.volume_ml, 2), round(gland.hu.mean().item(), 1), round(confidence, 3), reasons
    )


def _scan_reasons(gland: Finding) -> list[str]:
    reasons, grid = [], gland.region.hu.grid
    indices = np.rint(grid.indices(gland.mask.grid.points(gland.mask.array))).astype(int)
    if ((indices == 0) | (indices == np.array(grid.shape) - 1)).any():
        reasons.append("The scan ends inside the gland.")
    if credibility(gland.region.fit) < GOOD_CORRELATION:
        reasons.append("The alignment is weak: this side of the head is unlike the average head.")
    if np.isin(np.unique(indices[:, 0]), gland.region.ruined_slices).sum() * grid.spacing_mm[0] >= _HEAVY_STREAKS_MM:
        reasons.append("Heavy streaks, as from dental metal, cross the gland; those slices follow their neighbours.")
    if gland.region.peeled:
        reasons.append("Bolus or a mask lies on the cheek: check the contour along the skin.")
    return reasons


def _anatomy_reasons(gland: Finding, other: Finding, atlas: AtlasSummary) -> list[str]:
    def deviations(value: float, name: str) -> float:
        mean, spread = getattr(atlas, name)
        return (value - mean) / max(spread, _LEAST_SPREADS[name])

    reasons, median = [], float(np.median(gland.hu))
    size = deviations(np.log(gland.volume_ml), "log_volume_ml")
    if abs(size) > _UNUSUAL_DEVIATIONS:
        reasons.append(f"The gland is unusually {'large' if size > 0 else 'small'} for the atlas.")
    if not other.volume_ml / _ASYMMETRY < gland.volume_ml < other.volume_ml * _ASYMMETRY:
        reasons.append("The two glands differ much in size.")
    if abs(deviations(median, "median_hu")) > _UNUSUAL_DEVIATIONS:
        reasons.append(f"The tissue ({median:.0f} HU) is unlike the atlas's glands, as after surgery or with a tumour.")
    elif other.volume_ml and abs(median - np.median(other.hu)) > _UNLIKE_OTHER_SIDE_HU:
        reasons.append(f"The tissue ({median:.0f} HU) is unlike the other gland's, as after surgery or with a tumour.")
    return reasons
