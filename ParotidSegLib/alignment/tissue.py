"""The coarse picture of a scan that alignment works on."""

import numpy as np

from ..volume import SKIN_HU, Volume, bounding_box

_CURVE_HU = (-900, -200, -100, 60, 150, 600)
FAT = 0.35
_CURVE_VALUE = (0, 0.3, FAT, 0.55, 0.6, 1)
"""From fat to muscle the curve is steep, so that soft tissue has a say in a fit beside the skin and bone."""
_CURVE = np.interp(np.arange(_CURVE_HU[0], _CURVE_HU[-1] + 1), _CURVE_HU, _CURVE_VALUE).astype(np.float32)
_MARGIN_MM = 16
"""The air kept around the body, so that a fit sees the skin from both sides. More widens the head's search."""
_VOXEL_MM = 4
"""The templates' voxel size. Finer costs time for detail that an average head does not have."""


def tissue_map(scan: Volume) -> Volume:
    """The body at about 4 mm, through a curve that keeps air, fat, muscle and bone apart and flattens metal."""
    coarse = scan.binned(_VOXEL_MM)
    body = coarse.array > SKIN_HU
    if body.any():
        coarse = coarse[bounding_box(body, int(_MARGIN_MM / coarse.grid.spacing_mm.max()))]
    return coarse.holding(_CURVE.take((coarse.array - _CURVE_HU[0]).astype(np.intp), mode="clip"))
