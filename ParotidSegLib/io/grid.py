"""Voxel grids: their size limit, their geometry, and moving data between them."""

import ctypes
import itertools
import math
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from ..errors import ParotidSegError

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


def set_geometry(image: sitk.Image, origin_lps: np.ndarray, steps_lps: np.ndarray) -> None:
    """Place an image, given the step that each index axis takes as a column."""
    spacing_mm = np.linalg.norm(steps_lps, axis=0)
    image.SetOrigin(origin_lps.tolist())
    image.SetSpacing(spacing_mm.tolist())
    image.SetDirection((steps_lps / spacing_mm).ravel().tolist())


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


def orthogonal(image: sitk.Image, fill: float, source: object) -> sitk.Image:
    """The image itself or, if it is sheared, a resampling that covers it and keeps the plane of its slices."""
    if is_orthogonal(directions(image)):
        return image
    axes, upper = np.linalg.qr(directions(image))
    axes *= np.sign(np.diag(upper))
    spacing_mm = np.abs(np.diag(upper)) * image.GetSpacing()
    corners = (corners_lps(image) - image.GetOrigin()) @ axes / spacing_mm
    first, last = np.floor(corners.min(axis=0) + 0.01), np.ceil(corners.max(axis=0) - 0.01)
    size = [int(length) for length in last - first + 1]
    check_size(size, source)
    origin = image.GetOrigin() + axes @ (first * spacing_mm)
    return sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, origin, spacing_mm, axes.ravel().tolist(), fill
    )
