"""A dose in the patient, and its statistics over a gland. The panel uses this too, so it reads no files."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage

from ..errors import ParotidSegError
from ..volume import Volume, bounding_box

_SAMPLE_MM = 1.0
"""Finer than any dose grid. Finer still would move V30 by tenths of a percent, at eight times the work."""
_EDGE_VOXELS = 0.501
"""The dose grid ends half a voxel beyond its outer points, but for rounding."""
_CREDIBLE_GY = (-0.5, 200)
"""Room for a cubic resampling's undershoot, and for two full courses."""
_HOTTEST_ML = 100
"""Around an implant's sources, less than this gets more than a credible dose."""
PEAK_GY = (5, 150)
"""Between one fraction in Gy and one fraction in cGy. Nearly any course of the head and neck lies within."""
_NO_GY = "in the gland are no dose in Gy"
_NOTABLE_ZEROS = 0.01
"""The share of a gland that can lower its mean by some tenths of a gray."""


@dataclass(frozen=True)
class GlandDose:
    """The three figures are of the whole gland, or else all None."""

    mean_dose_gy: float | None = None
    median_dose_gy: float | None = None
    v30_percent: float | None = None
    """The share of the gland's volume that receives 30 Gy or more."""
    dose_note: str = ""
    """Why there are no figures, or why to look twice at them. Fit to share."""

    @property
    def is_refused(self) -> bool:
        """Whether the dose is at fault, and not only too small for the gland."""
        return self.dose_note.endswith(_NO_GY)


@dataclass(frozen=True, eq=False)
class Dose:
    stored: Volume
    gy_per_unit: float = 1.0
    plane_indices: np.ndarray | None = None
    """Where planes are uneven, the rising places that they have along the grid's first axis."""
    notes: tuple[str, ...] = ()
    """What reading assumed or passed over. Fit to share."""

    @property
    def peak_gy(self) -> float:
        return float(np.fmax.reduce(self.stored.array, axis=None)) * self.gy_per_unit

    def checked(self, source: object) -> "Dose":
        """A file may state its unit or its kind wrongly. Values that no plan gives are refused, and rare ones noted."""
        if PEAK_GY[0] <= (peak_gy := self.peak_gy) <= PEAK_GY[1]:
            return self
        hot_ml = np.count_nonzero(self.stored.array > _CREDIBLE_GY[1] / self.gy_per_unit) * self.stored.grid.voxel_ml
        if hot_ml > _HOTTEST_ML or not peak_gy > 0:
            raise ParotidSegError(f"{source} peaks at {peak_gy:.5g} Gy, unlike a plan's total; check its unit")
        doubt = f"the dose peaks at {peak_gy:.3g} Gy; check its unit, and that it is not one fraction's or one beam's"
        return replace(self, notes=(*self.notes, doubt))

    def at(self, points: np.ndarray) -> np.ndarray:
        """Gray at world positions, interpolated linearly, and NaN outside the grid."""
        indices, counts = self.stored.grid.indices(points), np.array(self.stored.array.shape)
        if self.plane_indices is not None:
            continued = np.pad(self.plane_indices, 1, "reflect", reflect_type="odd")
            indices[:, 0] = np.interp(indices[:, 0], continued, np.arange(-1, counts[0] + 1))
        inside = ((indices > -_EDGE_VOXELS) & (indices < counts - 1 + _EDGE_VOXELS)).all(axis=1)
        values = ndimage.map_coordinates(self.stored.array, indices.T, np.float64, order=1, mode="nearest")
        return np.where(inside, values * self.gy_per_unit, np.nan)

    def of_gland(self, mask: Volume, place: Callable[[np.ndarray], np.ndarray] = np.asarray) -> GlandDose:
        """The mask may lie on any grid, and an empty one has no figures. `place` takes its points to the dose's."""
        if not mask.array.any():
            return GlandDose()
        mask = mask[bounding_box(mask.array)]
        centres = mask.grid.points(mask.array)
        offsets_mm = self._offsets_mm(mask, place(centres))
        gy = np.concatenate([self.at(place(centres + offset)) for offset in offsets_mm])
        if outside := np.isnan(gy).mean():
            return GlandDose(dose_note=f"{_percent(outside)} of the gland lies outside the dose grid")
        if gy.min() < _CREDIBLE_GY[0] or np.median(gy) > _CREDIBLE_GY[1]:
            return GlandDose(dose_note=f"values from {gy.min():.0f} to {gy.max():.0f} {_NO_GY}")
        note = ""
        if (zeros := (gy == 0).mean()) >= _NOTABLE_ZEROS:
            note = f"{_percent(zeros)} of the gland has exactly 0 Gy; check that the dose was calculated there"
        return GlandDose(float(gy.mean()), float(np.median(gy)), float(100 * (gy.round(4) >= 30).mean()), note)

    def _offsets_mm(self, mask: Volume, centres: np.ndarray) -> np.ndarray:
        """Even samples of a voxel, from its centre. A dose on the mask's own voxels is taken voxel by voxel."""
        in_dose = self.stored.grid.indices(centres)
        is_own = np.abs(in_dose - in_dose.round()).max() < 0.01 and self.plane_indices is None
        if is_own and math.isclose(mask.grid.voxel_ml, self.stored.grid.voxel_ml, rel_tol=0.01):
            return np.zeros((1, 3))
        counts = np.maximum(np.rint(mask.grid.spacing_mm / _SAMPLE_MM), 1)
        steps = product(*((np.arange(count) + 0.5) / count - 0.5 for count in counts))
        return np.array(list(steps)) @ mask.grid.index_to_world[:3, :3].T


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
