"""Between a volume and structures that are drawn plane by plane. Heights are continuous slice indices of the volume."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import ParotidSegError
from ..gaps import MAX_BRIDGED_GAP_MM
from ..grid import blank_like, to_index, writable
from ..scan import Scan


def slice_heights(scan: Scan) -> np.ndarray:
    """Where the original slices lie."""
    if scan.series is None:
        return np.arange(scan.image.GetDepth(), dtype=float)
    return to_index(scan.image, scan.series.positions_lps)[:, 2]


def nearest_planes(scan: Scan) -> np.ndarray:
    """The plane of the volume that stands for each original slice."""
    return np.clip(np.rint(slice_heights(scan)), 0, scan.image.GetDepth() - 1).astype(int)


def plane_height(indices_xyz: np.ndarray, known: Mapping[float, object], path: Path) -> float:
    """The height of a flat shape: one of those `known`, if it differs from that only by rounding."""
    if np.ptp(indices_xyz[:, 2]) > 0.5:
        raise ParotidSegError(f"{path} is not drawn in the planes of the CT's slices; export it on the planning CT")
    height = float(indices_xyz[:, 2].mean())
    return next((other for other in known if abs(other - height) < 0.1), height)


def stack(planes: Mapping[float, np.ndarray], corner_xy: tuple[int, int], scan: Scan) -> sitk.Image:
    """A mask from planes of one shape whose first pixel is at `corner_xy`. Each voxel follows the nearest plane.

    An original slice with nothing drawn on it counts as an empty plane, unless the whole structure was drawn at a
    wider pitch than the slices.
    """
    mask, slices = blank_like(scan.image), slice_heights(scan)
    depth = scan.image.GetDepth()
    drawn = np.array(sorted(height for height in planes if -0.5 <= height <= depth - 0.5))
    if not drawn.size:
        return mask
    empty = np.ones(len(slices), bool)
    empty[np.abs(slices[:, None] - drawn).argmin(axis=0)] = False
    pitches = np.diff(drawn)
    if len(pitches) > 2 and pitches.min() * scan.image.GetSpacing()[2] <= MAX_BRIDGED_GAP_MM:
        for index in np.flatnonzero(pitches < 1.05 * pitches.min()):
            empty &= (slices < drawn[index]) | (slices > drawn[index + 1])
    nearest = np.abs(np.arange(depth)[:, None] - np.concatenate([drawn, slices[empty]])).argmin(axis=1)
    voxels = writable(mask)[:, corner_xy[1] :, corner_xy[0] :]
    for z in np.flatnonzero(nearest < len(drawn)):
        plane = planes[drawn[nearest[z]]]
        voxels[z, : plane.shape[0], : plane.shape[1]] = plane
    return mask
