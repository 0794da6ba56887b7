"""Stretches of a scan where slices are missing. Slicer's own process imports this, so it needs only numpy."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MAX_BRIDGED_GAP_MM = 10.1
"""One missing slice of 5 mm, with room for rounding."""
GAPS_KEY = "ParotidSeg_gaps"
"""The NRRD field that holds the gaps of a CT that has been interpolated across them."""
_STEPS_IN_A_RANGE = 5
"""So many wider steps in a row are a range of thicker slices. Fewer are taken for missing slices."""


@dataclass(frozen=True)
class Gap:
    """A slab that has too few slices to interpolate through."""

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


def missing_slices(positions_lps: np.ndarray, normal_lps: np.ndarray) -> np.ndarray:
    """How many are missing after each slice but the last, going by the pitch of the slices around it."""
    steps_mm = np.diff(positions_lps @ normal_lps)
    padded = np.pad(steps_mm, _STEPS_IN_A_RANGE - 1, "edge")
    narrowest = sliding_window_view(padded, _STEPS_IN_A_RANGE).min(axis=1)
    pitches_mm = sliding_window_view(narrowest, _STEPS_IN_A_RANGE).max(axis=1)
    return np.floor(steps_mm / np.maximum(pitches_mm, 0.01) - 0.75).astype(int)


def wide_gaps(positions_lps: np.ndarray, normal_lps: np.ndarray) -> tuple[Gap, ...]:
    """For slices in order along their normal: where several are missing together, or a step is too wide anyway."""
    heights_mm = positions_lps @ normal_lps
    missing = missing_slices(positions_lps, normal_lps)
    too_wide = np.diff(heights_mm) > MAX_BRIDGED_GAP_MM
    runs = np.flatnonzero(np.diff((missing > 0) | too_wide, prepend=False, append=False)).reshape(-1, 2)
    return tuple(
        Gap(tuple(normal_lps.tolist()), *heights_mm[[first, last]].tolist())
        for first, last in runs
        if missing[first:last].sum() > 1 or too_wide[first:last].any()
    )


def gaps_as_text(gaps: Iterable[Gap]) -> str:
    return json.dumps([astuple(gap) for gap in gaps])


def gaps_from_text(text: str) -> tuple[Gap, ...]:
    return tuple(Gap(tuple(normal), start_mm, end_mm) for normal, start_mm, end_mm in json.loads(text))
