"""What a clinician would have to change to turn a result into the reference. Masks are upright, on one grid."""

import numpy as np
from scipy import ndimage

from ..sides import Side
from .metrics import ROUNDING_MM

DIRECTIONS = ("medial", "lateral", "front", "back", "top", "bottom")
_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]


def added_path(
    result: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray, tolerance_mm: float
) -> tuple[float, np.ndarray]:
    """The length in mm of outline to draw, and the numbers of the axial slices to edit.

    An outline is a slice's outermost pixels, each as long as it is wide. One of the reference's has to be drawn if none
    of the result's in that slice is within the tolerance. A slice also needs editing if some outline has to be erased.
    """
    ours, theirs = (mask & ~ndimage.binary_erosion(mask, _IN_PLANE) for mask in (result, reference))
    to_draw, to_erase = (
        _unmatched(outline, other, spacing_mm, tolerance_mm) for outline, other in ((theirs, ours), (ours, theirs))
    )
    return float(to_draw.sum() * spacing_mm[1:].mean()), np.flatnonzero((to_draw | to_erase).any(axis=(1, 2)))


def _unmatched(outline: np.ndarray, other: np.ndarray, spacing_mm: np.ndarray, tolerance_mm: float) -> np.ndarray:
    if not other.any():
        return outline
    reach_mm = tolerance_mm + ROUNDING_MM
    slices_out_of_reach = [2 * reach_mm, *spacing_mm[1:]]
    return outline & (ndimage.distance_transform_edt(~other, slices_out_of_reach) > reach_mm)


def misplaced_ml(result: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray, side: Side) -> dict[str, float]:
    """The volume that is extra and that is missed in each direction, as `extra_medial_ml`.

    A voxel goes to the face of the reference's bounding box that it lies towards, as seen from that box's centre.
    """
    inside = np.argwhere(reference)
    low, high = inside.min(axis=0), inside.max(axis=0)
    sideways = ("medial", "lateral") if side is Side.LEFT else ("lateral", "medial")
    faces = ("bottom", "top", "front", "back", *sideways)
    volumes: dict[str, float] = {}
    for kind, mask in (("extra", result & ~reference), ("missed", reference & ~result)):
        offsets = (np.argwhere(mask) - (low + high) / 2) / (high - low + 1)
        towards = np.stack([-offsets, offsets], axis=-1).reshape(-1, len(faces))
        nearest = np.isclose(towards, towards.max(axis=1, keepdims=True))  # a voxel on a diagonal is shared
        shares = (nearest / nearest.sum(axis=1, keepdims=True)).sum(axis=0) * spacing_mm.prod() / 1000
        volumes |= {f"{kind}_{face}_ml": float(share) for face, share in zip(faces, shares, strict=True)}
    return volumes
