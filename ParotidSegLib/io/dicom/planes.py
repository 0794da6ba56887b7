"""Between a volume and structures that are drawn plane by plane. Heights are continuous slice indices of the volume."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...errors import ParotidSegError
from ...volume import Grid, Volume, translation
from ..gaps import MAX_BRIDGED_GAP_MM
from ..scan import Scan


def slice_corners(scan: Scan) -> np.ndarray:
    """The volume's (z, y, x) indices of the first pixel of each original slice."""
    grid = scan.volume.grid
    if scan.series is None:
        return np.arange(grid.shape[0])[:, None] * np.array([1.0, 0, 0])
    return grid.indices(scan.series.positions_lps)


def nearest_planes(scan: Scan) -> np.ndarray:
    """The plane of the volume that stands for each original slice."""
    return np.clip(np.rint(slice_corners(scan)[:, 0]), 0, scan.volume.grid.shape[0] - 1).astype(int)


def is_resampled(scan: Scan) -> bool:
    """Whether the volume's planes are not the original slices."""
    corners = slice_corners(scan)
    corners[:, 0] -= np.arange(len(corners))
    return len(corners) != scan.volume.grid.shape[0] or bool(np.abs(corners).max() > 0.1)


def plane_height(indices: np.ndarray, known: Mapping[float, object], path: Path) -> float:
    """The height of a flat shape: one of those `known`, if it differs from that only by rounding."""
    if np.ptp(indices[:, 0]) > 0.5:
        raise ParotidSegError(f"{path} is not drawn in the planes of the CT's slices; export it on the planning CT")
    height = float(indices[:, 0].mean())
    return next((other for other in known if abs(other - height) < 0.1), height)


def window(indices: np.ndarray, grid: Grid) -> tuple[np.ndarray, tuple[int, ...]]:
    """The (y, x) corner and the shape of the box around some points, up to one pixel beyond the grid's edges."""
    ends = np.floor(indices[:, 1:].min(axis=0)), np.ceil(indices[:, 1:].max(axis=0))
    first, last = np.clip(ends, -1, grid.shape[1:]).astype(int)
    return first, tuple((last - first + 1).tolist())


def stack(planes: Mapping[float, np.ndarray], corner_yx: np.ndarray, scan: Scan) -> Volume:
    """A mask from planes of one shape whose first pixel is at `corner_yx`. Each voxel follows the nearest plane.

    An original slice with nothing drawn on it counts as an empty plane. What is drawn just beyond an end of the scan
    goes into one more plane there, which shows that the structure is cut off.
    """
    grid, slices = scan.volume.grid, slice_corners(scan)[:, 0]
    depth, reach = grid.shape[0], max(MAX_BRIDGED_GAP_MM / grid.spacing_mm[0], 1.5)
    voxels = np.zeros((depth + 2, *next(iter(planes.values()), np.zeros((1, 1))).shape), bool)
    drawn = np.array(sorted(height for height in planes if -0.5 <= height <= depth - 0.5))
    empty = np.ones(len(slices), bool)
    empty[np.abs(slices[:, None] - drawn).argmin(axis=0)] = False
    nearest = np.abs(np.arange(depth)[:, None] - np.concatenate([drawn, slices[empty]])).argmin(axis=1)
    for z in np.flatnonzero(nearest < len(drawn)):
        voxels[z + 1] = planes[drawn[nearest[z]]]
    for height, plane in planes.items():
        if -reach <= height < -0.5 or depth - 0.5 < height <= depth - 1 + reach:
            voxels[0 if height < 0 else -1] |= plane
    return Volume(voxels, Grid(voxels.shape, grid.index_to_world @ translation(np.array([-1, *corner_yx]))))
