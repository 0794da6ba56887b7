"""How well two masks agree. A surface is the voxels of a mask that have a face outside it."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..volume import bounding_box

TOLERANCE_MM = 2.85
MEASURES = {
    "dice": "Dice",
    "surface_dice": f"Surface Dice at {TOLERANCE_MM} mm",
    "hausdorff_mm": "Hausdorff (mm)",
    "hausdorff95_mm": "95% Hausdorff (mm)",
    "modified_hausdorff_mm": "Modified Hausdorff (mm)",
    "mean_surface_mm": "Mean surface distance (mm)",
}
NO_OVERLAP = {"dice": 0.0, "surface_dice": 0.0}


def agreement(result: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray) -> dict[str, float]:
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
        2 * (result & reference).sum() / (result.sum() + reference.sum()),
        (pooled <= TOLERANCE_MM).mean(),
        pooled.max(),
        np.percentile(pooled, 95),
        max(there.mean(), back.mean()),
        pooled.mean(),
    )
    return dict(zip(MEASURES, map(float, values), strict=True))
