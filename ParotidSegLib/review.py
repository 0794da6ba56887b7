"""What a clinician should know about a gland before accepting it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .alignment.head import credibility
from .alignment.region import Region
from .alignment.side import GOOD_CORRELATION
from .methods import VOTE_CUT
from .model import AtlasSummary
from .network.design import Output
from .sides import Side
from .threads import in_threads
from .volume import Volume, dice

# Each limit trades faults that pass unremarked against warnings on ordinary glands, which teach users to ignore them.
# They were set so that each warns of at most 3% of the glands in OpenKBP's training patients.
_UNUSUAL_DEVIATIONS = 2.5
_LEAST_SPREADS = {"log_volume_ml": 0.3, "median_hu": 30}
"""About those of a large atlas. A few cases can be alike by chance."""
_ASYMMETRY = 1.6
_UNLIKE_OTHER_SIDE_HU = 40
_HEAVY_STREAKS_MM = 8
_MASS_ML = 0.1
_LOST_ML = 0.2
_BOLUS_ML = 3
"""Of what is over 5 mm thick. A mask is thinner, and nearly every patient wears one."""
_LEAST_AGREEMENT = 0.7
_DOUBTFUL_SHARE = 0.5
"""Of the volume that the atlas expects. If the network sees less, some or all of the gland may be gone."""
_COST_OF_A_FAULT = 0.1
"""Of confidence. It puts such a gland behind nearly all ordinary ones."""
_ABSENT = "No gland was found on this side: it may have been removed, or lie outside the scan."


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
    unguided: Volume
    """The probability that the atlas gives without the network, on the working grid."""

    @cached_property
    def hu(self) -> np.ndarray:
        """The value of each voxel of the gland."""
        return self.scan.resampled(self.mask.grid, order=0)[self.mask.array]

    @cached_property
    def voxels(self) -> np.ndarray:
        """The index of each voxel of the gland in the region."""
        return np.rint(self.region.hu.grid.indices(self.mask.grid.points(self.mask.array))).astype(int)

    @property
    def volume_ml(self) -> float:
        return len(self.hu) * self.mask.grid.voxel_ml


def review(findings: Mapping[Side, Finding], atlas: AtlasSummary) -> dict[Side, GlandReport]:
    reports = in_threads(lambda side: _report(side, findings[side], findings[side.other], atlas), list(findings))
    return dict(zip(findings, reports, strict=True))


def _report(side: Side, gland: Finding, other: Finding, atlas: AtlasSummary) -> GlandReport:
    if not gland.volume_ml:
        return GlandReport(side.word, 0.0, None, 0.0, [_ABSENT])
    agreement, share = _agreement(gland)
    faults = _cuts_and_masses(gland)
    reasons = faults + _scan_reasons(gland) + _anatomy_reasons(gland, other, atlas)
    if share < _DOUBTFUL_SHARE:
        reasons.append("It is in doubt whether the gland is there: some or all of it may have been removed.")
    elif agreement < _LEAST_AGREEMENT:
        reasons.append("The network and the atlas disagree about this outline.")
    probability = gland.probability.array
    expected_dice = 2 * probability[gland.mask.array].sum() / (probability.sum() + len(gland.hu))
    evidence = (expected_dice + agreement + credibility(gland.region.fit)) / 3
    confidence = float(np.clip(evidence - _COST_OF_A_FAULT * len(faults), 0, 1))
    return GlandReport(
        side.word, round(gland.volume_ml, 2), round(gland.hu.mean().item(), 1), round(confidence, 3), reasons
    )


def _agreement(gland: Finding) -> tuple[float, float]:
    """The Dice between the network's outline and the atlas's, and the first's volume as a share of the second's."""
    network = gland.region.seen[Output.GLAND].resampled(gland.unguided.grid, 0) > 0.5
    atlas = gland.unguided.array > VOTE_CUT
    return dice(network, atlas), network.sum() / max(atlas.sum(), 1)


def _cuts_and_masses(gland: Finding) -> list[str]:
    """The faults that spoil a contour however well the network and the atlas agree on it."""
    reasons = []
    if ((gland.voxels == 0) | (gland.voxels == np.array(gland.region.hu.grid.shape) - 1)).any():
        reasons.append("The scan ends inside the gland.")
    elif gland.region.seen.volume_ml(Output.LOST) > _LOST_ML:
        reasons.append("The field of view seems to end inside the gland.")
    if gland.region.seen.volume_ml(Output.MASS) > _MASS_ML:
        reasons.append("A mass may lie in or against the gland.")
    return reasons


def _scan_reasons(gland: Finding) -> list[str]:
    reasons, grid = [], gland.region.hu.grid
    if credibility(gland.region.fit) < GOOD_CORRELATION:
        reasons.append("The alignment is weak: this side of the head is unlike the average head.")
    if (
        np.isin(np.unique(gland.voxels[:, 0]), gland.region.ruined_slices).sum() * grid.spacing_mm[0]
        >= _HEAVY_STREAKS_MM
    ):
        reasons.append("Heavy streaks, as from dental metal, cross the gland; those slices follow their neighbours.")
    foreign = gland.region.seen[Output.FOREIGN]
    if ndimage.binary_erosion(foreign.array > 0.5).sum() * foreign.grid.voxel_ml > _BOLUS_ML:
        reasons.append("Bolus lies on the cheek: check the contour along the skin.")
    return reasons


def _anatomy_reasons(gland: Finding, other: Finding, atlas: AtlasSummary) -> list[str]:
    def deviations(value: float, name: str) -> float:
        mean, spread = getattr(atlas, name)
        return (value - mean) / max(spread, _LEAST_SPREADS[name])

    reasons, median = [], float(np.median(gland.hu))
    size = deviations(np.log(gland.volume_ml), "log_volume_ml")
    if abs(size) > _UNUSUAL_DEVIATIONS:
        reasons.append(f"The gland is unusually {'large' if size > 0 else 'small'} for the atlas.")
    if other.volume_ml and not other.volume_ml / _ASYMMETRY < gland.volume_ml < other.volume_ml * _ASYMMETRY:
        reasons.append("The two glands differ much in size.")
    if abs(deviations(median, "median_hu")) > _UNUSUAL_DEVIATIONS:
        reasons.append(f"The tissue ({median:.0f} HU) is unlike the atlas's glands, as after surgery or with a tumour.")
    elif other.volume_ml and abs(median - np.median(other.hu)) > _UNLIKE_OTHER_SIDE_HU:
        reasons.append(f"The tissue ({median:.0f} HU) is unlike the other gland's, as after surgery or with a tumour.")
    return reasons
