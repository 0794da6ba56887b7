"""The blank slices that some archives pad a scan with. Stored digests depend on this rule."""

import numpy as np

from ..volume import SKIN_HU, Volume, bounding_box

_LEAST_SLICE_CM2 = 20
"""Less is a blank slice or the couch alone. More would drop the slices of a thin neck."""
_SAMPLES_ACROSS = 64
"""Enough to measure a slice's area, without reading all of a large scan."""


def scanned_part(scan: Volume) -> Volume:
    """An upright scan without them. Blank means unknown, not air."""
    down, across = (max(1, size // _SAMPLES_ACROSS) for size in scan.array.shape[1:])
    coarse = scan.array[:, ::down, ::across]
    slice_cm2 = np.prod(scan.grid.spacing_mm[1:] * scan.array.shape[1:]) / 100
    filled = (coarse > SKIN_HU).mean(axis=(1, 2)) * slice_cm2 > _LEAST_SLICE_CM2
    return scan[*bounding_box(filled), :, :] if filled.any() else scan
