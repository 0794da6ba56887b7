"""How well two masks agree. A surface is the voxels of a mask that have a face outside it."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..volume import bounding_box, dice

TOLERANCE_MM = 2.85
"""How far apart two outlines may lie and still agree, unless the user says otherwise."""
ROUNDING_MM = 1e-3
"""Added to a tolerance, so that 3 mm takes in the next slice of 3 mm however a header has rounded it."""
NO_OVERLAP = {"dice": 0.0, "surface_dice": 0.0}


def titles(tolerance_mm: float) -> dict[str, str]:
    """Of the measures that `agreement` returns."""
    return {
        "dice": "Dice",
        "surface_dice": f"Surface Dice at {tolerance_mm:g} mm",
        "hausdorff_mm": "Hausdorff (mm)",
        "hausdorff95_mm": "95% Hausdorff (mm)",
        "modified_hausdorff_mm": "Modified Hausdorff (mm)",
        "mean_surface_mm": "Mean surface distance (mm)",
    }


MEASURES = titles(TOLERANCE_MM)


def agreement(
    result: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray, tolerance_mm: float = TOLERANCE_MM
) -> dict[str, float]:
    """The `MEASURES`, without distances if a mask is empty.

    Distances run both ways and are pooled, except for the modified Hausdorff distance: the larger of the two means.
    """
    if not (result.any() and reference.any()):
        return dict(NO_OVERLAP)
    box = bounding_box(result | reference)
    result, reference = result[box], reference[box]
    ours, theirs = (np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing_mm for mask in (result, reference))
    there, back = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    pooled = np.r_[there, back]
    values = (
        dice(result, reference),
        (pooled <= tolerance_mm + ROUNDING_MM).mean(),
        pooled.max(),
        np.percentile(pooled, 95),
        max(there.mean(), back.mean()),
        pooled.mean(),
    )
    return dict(zip(MEASURES, map(float, values), strict=True))
