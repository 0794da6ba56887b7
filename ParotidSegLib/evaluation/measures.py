"""Everything that is measured of one gland against its reference."""

from dataclasses import dataclass

import numpy as np

from ..sides import Side
from ..volume import Grid, Volume, translation
from . import metrics
from .edits import added_path, misplaced_ml

OVERLAPS = tuple(metrics.NO_OVERLAP)
"""From 0 to 1, and the higher the better. Every other measure is best at 0."""
BIASES = ("volume_error_ml", "volume_error_percent", "dose_error_gy")
"""Result minus reference, so of either sign."""


def titles(surface_mm: float = metrics.TOLERANCE_MM) -> dict[str, str]:
    """Of the measures that the report averages, and that a tolerance can be set on."""
    return metrics.titles(surface_mm) | {
        "added_path_mm": "Added path length (mm)",
        "slices_to_edit": "Slices to edit",
        "volume_error_ml": "Volume error (ml)",
        "volume_error_percent": "Volume error (%)",
        "abs_volume_error_ml": "Absolute volume error (ml)",
        "dose_error_gy": "Mean dose error (Gy)",
        "abs_dose_error_gy": "Absolute mean dose error (Gy)",
    }


def badness(measure: str, value: float) -> float:
    """A number that is the higher, the worse the value is."""
    return -value if measure in OVERLAPS else abs(value)


def digits(measure: str) -> int:
    """The decimals that are worth showing."""
    return 3 if measure in OVERLAPS else 0 if measure == "added_path_mm" else 2 if measure.endswith("_gy") else 1


@dataclass(frozen=True, eq=False)
class Pair:
    """A result and its reference, within a box that holds both."""

    result: np.ndarray
    reference: np.ndarray
    grid: Grid

    @classmethod
    def of(cls, result: Volume | None, reference: Volume) -> "Pair":
        """From two boxes of one upright grid. No result is an empty one."""
        if result is None:
            return cls(np.zeros(reference.grid.shape, bool), reference.array > 0, reference.grid)
        corners = np.array([np.rint(reference.grid.indices(result.grid.index_to_world[:3, 3])), [0, 0, 0]], int)
        starts = corners - corners.min(axis=0)
        ends = starts + np.array([result.grid.shape, reference.grid.shape])
        padding = np.stack([starts, ends.max(axis=0) - ends], axis=-1)
        ours, theirs = np.pad(result.array > 0, padding[0]), np.pad(reference.array > 0, padding[1])
        return cls(ours, theirs, Grid(ours.shape, reference.grid.index_to_world @ translation(-starts[1])))

    @property
    def is_identical(self) -> bool:
        return np.array_equal(self.result, self.reference)

    def measure(self, side: Side, surface_mm: float) -> tuple[dict[str, float], str]:
        """The measures of shape, and words for where the slices to edit are. An empty result has all but distances."""
        masks = self.result, self.reference, self.grid.spacing_mm
        path_mm, to_edit = added_path(*masks, surface_mm)
        volume_ml, reference_ml = (float(mask.sum() * self.grid.voxel_ml) for mask in (self.result, self.reference))
        sizes = {
            "added_path_mm": path_mm,
            "slices_to_edit": len(to_edit),
            "slices": int((self.result | self.reference).any(axis=(1, 2)).sum()),
            "volume_ml": volume_ml,
            "reference_ml": reference_ml,
            "volume_error_ml": volume_ml - reference_ml,
            "volume_error_percent": 100 * (volume_ml / reference_ml - 1),
            "abs_volume_error_ml": abs(volume_ml - reference_ml),
        }
        return metrics.agreement(*masks, surface_mm) | sizes | misplaced_ml(*masks, side), self._levels(to_edit)

    def _levels(self, slices: np.ndarray) -> str:
        """As in `z = -32.5 to -25.0, 10.0 mm`. Where slices are tilted, it is their height at the middle of the box."""
        if not len(slices):
            return ""
        middle = (np.array(self.grid.shape[1:]) - 1) / 2
        runs = np.split(slices, np.flatnonzero(np.diff(slices) > 1) + 1)
        ends = [np.unique(run[[0, -1]]) for run in runs]
        heights = [[f"{self.grid.index_to_world[2] @ [end, *middle, 1]:.1f}" for end in run] for run in ends]
        return f"z = {', '.join(' to '.join(run) for run in heights)} mm"
