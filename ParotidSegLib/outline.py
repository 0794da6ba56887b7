"""From a probability on the working grid to a gland's mask in the scan's own voxels."""

import numpy as np
from scipy import ndimage

from .volume import Volume, bounding_box, largest_component

_FAINT = 0.03
_NEVER_GLAND_HU = (-250, 250)
_SKIN_MM = 2.0
_SMOOTHING_MM = 1.0
_CERTAIN = 0.85


def outline(probability: Volume, hu: Volume, cut: float) -> tuple[Volume, Volume]:
    """The probability and the mask, in the gland's box of `hu`. Air, bone and skin are taken out at its resolution."""
    probability = probability[bounding_box(probability.array >= min(_FAINT, probability.array.max()), 1)]
    hu = hu[hu.grid.box_around(probability.grid.corners())]
    fine = hu.holding(probability.resampled(hu.grid, outside=0))
    air, bone = hu.array < _NEVER_GLAND_HU[0], hu.array > _NEVER_GLAND_HU[1]
    reach = (_SKIN_MM / hu.grid.spacing_mm[1:] + 0.25).astype(int)
    offsets = np.indices(2 * reach + 1) - reach[:, None, None]
    disc = ((offsets / np.maximum(reach, 1)[:, None, None]) ** 2).sum(axis=0) <= 1.3
    # Deep inside the gland such values are a contrast-filled vessel or a streak.
    barred = (bone | ndimage.binary_dilation(air, disc[None])) & (fine.array < _CERTAIN)
    mask = (fine.holding(fine.array * ~barred).blurred(_SMOOTHING_MM).array > cut) & ~barred
    return fine, hu.holding(largest_component(mask))
