"""What the grid of a scan must be: not too large, not degenerate, and orthogonal."""

import ctypes
import itertools
import math
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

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


def writable(image: sitk.Image) -> np.ndarray:
    """The image's own memory, indexed z, y, x."""
    image.MakeUnique()
    view = sitk.GetArrayViewFromImage(image)
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    memory.image = image  # type: ignore[attr-defined]  # Unlike a view, the array keeps its image alive.
    return np.frombuffer(memory, view.dtype).reshape(view.shape)


def blank_like(reference: sitk.Image, pixel_type: int = sitk.sitkUInt8) -> sitk.Image:
    image = sitk.Image(reference.GetSize(), pixel_type)
    image.CopyInformation(reference)
    return image


def directions(image: sitk.Image) -> np.ndarray:
    """The LPS directions of the x, y and z index axes, as columns."""
    return np.reshape(image.GetDirection(), (3, 3))


def to_lps(image: sitk.Image, indices_xyz: np.ndarray) -> np.ndarray:
    return (indices_xyz * image.GetSpacing()) @ directions(image).T + image.GetOrigin()


def to_index(image: sitk.Image, points_lps: np.ndarray) -> np.ndarray:
    """Continuous x, y, z indices."""
    return (points_lps - image.GetOrigin()) @ np.linalg.inv(directions(image)).T / image.GetSpacing()


def check_geometry(grid: Grid, source: object) -> None:
    if not (np.isfinite(grid.index_to_world).all() and 1000 * grid.voxel_ml > 0.1 * grid.spacing_mm.prod()):
        raise ParotidSegError(f"{source} has an impossible origin, spacing or direction; convert it again from DICOM")


def is_orthogonal(axes: np.ndarray) -> bool:
    unit = axes / np.linalg.norm(axes, axis=0)
    return bool(np.abs(unit.T @ unit - np.eye(axes.shape[1])).max() < SKEW_TOLERANCE)


def corners_lps(image: sitk.Image) -> np.ndarray:
    return to_lps(image, np.array(list(itertools.product(*((0, length - 1) for length in image.GetSize())))))


def same_grid(first: sitk.Image, second: sitk.Image) -> bool:
    return first.GetSize() == second.GetSize() and np.abs(corners_lps(first) - corners_lps(second)).max() < 0.01


def place(mask: sitk.Image, reference: sitk.Image) -> sitk.Image:
    """A mask or label map on the reference's grid, by position in the patient."""
    if not same_grid(mask, reference):
        return sitk.Resample(mask, reference, sitk.Transform(), sitk.sitkNearestNeighbor)
    mask.CopyInformation(reference)
    return mask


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
        array[z] = np.rint(volume.resampled(grid[z : z + 1, :, :], fill))
    return Volume(array, grid)
