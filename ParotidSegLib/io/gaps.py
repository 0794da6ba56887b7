"""Stretches of a scan that have no slices."""

from dataclasses import dataclass

import numpy as np

MAX_BRIDGED_GAP_MM = 10.1
"""One missing slice of 5 mm, with room for rounding."""


@dataclass(frozen=True)
class Gap:
    """The slab between two neighbouring slices that are too far apart to interpolate between."""

    normal_lps: tuple[float, ...]
    start_mm: float
    end_mm: float

    @property
    def width_mm(self) -> float:
        return self.end_mm - self.start_mm

    def crosses(self, points_lps: np.ndarray) -> bool:
        """Whether a shape with these points touches the slab or lies on both sides of it."""
        heights_mm = np.reshape(points_lps, (-1, 3)) @ self.normal_lps
        return bool(np.any(heights_mm >= self.start_mm - 0.01) and np.any(heights_mm <= self.end_mm + 0.01))


def wide_gaps(positions_lps: np.ndarray, normal_lps: np.ndarray) -> tuple[Gap, ...]:
    heights_mm = positions_lps @ normal_lps
    wide = np.flatnonzero(np.diff(heights_mm) > MAX_BRIDGED_GAP_MM)
    return tuple(Gap(tuple(normal_lps.tolist()), *heights_mm[index : index + 2].tolist()) for index in wide)
