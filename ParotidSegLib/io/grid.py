"""What the grid of a scan must be: not too large, not degenerate, and orthogonal."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import ParotidSegError
from ..volume import Grid, Volume, translation

MAX_VOXELS = 1024 * 1024 * 2048
SKEW_TOLERANCE = 2e-3
"""Axes whose cosine is smaller than this are perpendicular but for rounding."""


def check_size(size: Sequence[int], source: object) -> None:
    if math.prod(size) > MAX_VOXELS:
        raise ParotidSegError(
            f"{source} is too large: {' x '.join(map(str, size))} voxels, where the limit is {MAX_VOXELS:,} "
            "(1024 x 1024 x 2048); crop it to the head and neck"
        )


def check_geometry(grid: Grid, source: object) -> None:
    if not (np.isfinite(grid.index_to_world).all() and 1000 * grid.voxel_ml > 0.1 * grid.spacing_mm.prod()):
        raise ParotidSegError(f"{source} has an impossible origin, spacing or direction; convert it again from DICOM")


def is_orthogonal(axes: np.ndarray) -> bool:
    unit = axes / np.linalg.norm(axes, axis=0)
    return bool(np.abs(unit.T @ unit - np.eye(axes.shape[1])).max() < SKEW_TOLERANCE)


def orthogonal(volume: Volume, fill: int, source: object) -> Volume:
    """The volume itself or, if it is sheared, a resampling that covers it and keeps the plane of its slices."""
    matrix = volume.grid.index_to_world
    if is_orthogonal(matrix[:3, :3]):
        return volume
    axes, upper = np.linalg.qr(matrix[:3, 2::-1])
    unsheared = translation(matrix[:3, 3])
    unsheared[:3, 2::-1] = axes * np.diag(upper)
    corners = Grid((), unsheared).indices(volume.grid.corners())
    first, last = np.floor(corners.min(axis=0) + 0.01), np.ceil(corners.max(axis=0) - 0.01)
    grid = Grid(tuple(int(length) for length in last - first + 1), unsheared @ translation(first))
    check_size(grid.shape[::-1], source)
    array = np.empty(grid.shape, volume.array.dtype)
    for z in range(len(array)):
        array[z] = np.rint(volume.resampled_exactly(grid[z : z + 1, :, :], fill))
    return Volume(array, grid)
