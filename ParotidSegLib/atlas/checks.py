"""Whether a contour can be the gland that it is named as."""

import numpy as np

from ..alignment.head import credibility
from ..alignment.region import Region
from ..alignment.template import GLAND_CENTRE, REGION_GRID, Template
from ..sides import Side
from ..volume import Volume, transform

_VOLUME_ML = (2, 120)
_FURTHEST_CENTRE_MM = 25
_LEAST_ON_ANATOMY = 0.6
_LEAST_SOFT_TISSUE = 0.6
_LEAST_CORRELATION = 0.35


def gland_fault(side: Side, mask: Volume, regions: dict[Side, Region], template: Template) -> str | None:
    """Why nothing may be learned from a contour, if there is a reason."""
    volume_ml = mask.array.sum() * mask.grid.voxel_ml
    if not _VOLUME_ML[0] <= volume_ml <= _VOLUME_ML[1]:
        return f"the {side.word} gland has an implausible volume of {volume_ml:.1f} ml"
    points = mask.grid.points(mask.array)
    away_mm = {
        other: np.linalg.norm(points.mean(axis=0) - transform(region.fit.template_to_scan, GLAND_CENTRE))
        for other, region in regions.items()
    }
    if away_mm[side.other] < _FURTHEST_CENTRE_MM:
        return f"sides swapped: the gland named {side.word} lies on the patient's {side.other.word}"
    region = regions[side]
    if credibility(region.fit) < _LEAST_CORRELATION:
        return f"the {side.word} side of the head could not be aligned"
    inside = mask.array > 0
    usual = Volume(template.gland, region.placed(REGION_GRID)).resampled(mask.grid, outside=0)[inside]
    if away_mm[side] > _FURTHEST_CENTRE_MM or (usual > 0.01).mean() < _LEAST_ON_ANATOMY:
        return f"the {side.word} gland lies off the anatomy, centred {away_mm[side]:.0f} mm from its usual place"
    if (np.abs(region.hu.resampled(mask.grid, order=0)[inside]) < 250).mean() < _LEAST_SOFT_TISSUE:
        return f"the {side.word} gland is implausible: much of it is air or bone"
    return None
