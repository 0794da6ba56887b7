"""The sub-voxel offset between an atlas's masks and its images, which some tools leave when they rasterise.

Along the other axes a method learns it unaided. Along the left-right axis, mirroring the right glands hides it.
"""

from collections.abc import Sequence

import numpy as np

from ..space import Example, Space

_LARGEST_VOXELS = 0.3
"""Twice OpenKBP's offset. A higher limit would let a few odd contours shift every result."""


def leftward_offset(example: Example, space: Space, probability: np.ndarray, gland: np.ndarray) -> float:
    """How far a contour lies to the patient's left of a probability map, in the scan's voxels.

    It is one least-squares step in which sharp edges count most, because contours are surest there.
    """
    leftwards = np.linalg.inv(example.region.placed(space.grid).index_to_world)[:3, 0]
    slope = np.tensordot(leftwards, np.gradient(probability), 1) * example.region.hu.grid.spacing_mm[2]
    return float(((probability - gland) * slope**3).sum() / ((slope**4).sum() + 1e-9))


def common_offset(offsets: Sequence[float], patients: np.ndarray) -> np.ndarray:
    """The mean over patients, shrunk by its own uncertainty, so that it is 0 for an atlas that shows none."""
    values = np.array([np.mean(offsets, where=patients == patient) for patient in np.unique(patients)])
    mean, variance = values.mean(), values.var(ddof=1) / len(values)
    return np.array(np.clip(mean * max(0, 1 - variance / (mean**2 + 1e-12)), -_LARGEST_VOXELS, _LARGEST_VOXELS))
