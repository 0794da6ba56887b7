"""Whether a contour can be the gland that it is named as. Every contour that enters ParotidSeg is checked here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..alignment.head import credibility
from ..alignment.region import NoHead, Region, rough_regions
from ..alignment.template import GLAND_CENTRE, REGION_GRID, shipped_template
from ..io.scan import Scan
from ..sides import Side
from ..volume import AIR_HU, SKIN_HU, Volume, bounding_box, transform
from .reading import AtlasCase, ContouredCase, read_case

# Each limit trades wrong contours let in against unusual glands refused. No gland of OpenKBP's is refused.
_VOLUME_ML = (2, 120)
"""Well beyond whole glands at both ends. A remnant after surgery can be smaller."""
_FURTHEST_CENTRE_MM = 25
"""From the usual centre: about a gland's own radius, and under a quarter of the way to the other gland."""
_MOST_ON_OTHER_SIDE = 0.1
"""More than stray islands make up, and less than a second gland does."""
_LEAST_ON_ANATOMY = 0.6
"""The share that lies where some of the template's glands do. The rest leaves room for an accessory lobe."""
_LEAST_SOFT_TISSUE = 0.6
"""The share within `_SOFT_TISSUE_HU`. The rest leaves room for streaks and a generous outline."""
_SOFT_TISSUE_HU = 250
_LEAST_CORRELATION = 0.35
"""As for finding a head at all. Below it, the side's fit says little about where the gland lies."""
_STRAY_MM = 20
"""An island further than this from the gland is a slip of the mouse. A detached lobe lies within half of it."""


def anatomy_fault(side: Side, mask: Volume, scan: Scan, regions: Mapping[Side, Region]) -> str | None:
    """Why a contour cannot be that gland of this scan, if there is a reason."""
    points = mask.grid.points(mask.array)
    centres = {one: transform(region.fit.template_to_scan, GLAND_CENTRE) for one, region in regions.items()}
    away_mm = {one: np.linalg.norm(points.mean(axis=0) - centre) for one, centre in centres.items()}
    if away_mm[side.other] < _FURTHEST_CENTRE_MM:
        return f"sides swapped: the gland named {side.word} lies on the patient's {side.other.word}"
    near = {one: np.linalg.norm(points - centre, axis=1) < _FURTHEST_CENTRE_MM for one, centre in centres.items()}
    if min(near[side].mean(), near[side.other].mean()) > _MOST_ON_OTHER_SIDE:
        return f"both glands are one structure, which is named {side.word}"
    if any(gap.crosses(points) for gap in scan.gaps):
        return f"slices are missing at the {side.word} gland"
    if volume_ml(mask) > _VOLUME_ML[1]:
        return _implausible_volume(side, mask)
    region, inside = regions[side], mask.array > 0
    usual = Volume(shipped_template().gland, region.placed(REGION_GRID)).resampled(mask.grid, outside=0)[inside]
    if away_mm[side] > _FURTHEST_CENTRE_MM or (usual > 0.01).mean() < _LEAST_ON_ANATOMY:
        return f"the {side.word} gland lies off the anatomy, centred {away_mm[side]:.0f} mm from its usual place"
    if (np.abs(region.hu.resampled(mask.grid, order=0)[inside]) < _SOFT_TISSUE_HU).mean() < _LEAST_SOFT_TISSUE:
        return f"the {side.word} gland is implausible: much of it is air or bone"
    return None


def side_fault(side: Side, mask: Volume, scan: Scan) -> str | None:
    """What can be checked where no head is found: that the gland lies in the body, on its own side of the middle."""
    points = mask.grid.points(mask.array)
    slices = scan.volume.upright()
    slices = slices[slices.grid.box_around(points)[0], :, :]
    if (slices.resampled(mask.grid, AIR_HU, order=0)[mask.array > 0] > SKIN_HU).mean() < _LEAST_SOFT_TISSUE:
        return f"the {side.word} gland is implausible: much of it is air"
    on_left = points[:, 0] > np.median(slices.grid.points(slices.array > SKIN_HU)[:, 0])
    if (on_left != (side is Side.LEFT)).mean() > _MOST_ON_OTHER_SIDE:
        return f"sides swapped: some or all of the gland named {side.word} lies on the patient's {side.other.word}"
    return None


def size_fault(side: Side, mask: Volume) -> str | None:
    """Apart from the others, because a clinician may mean a remnant."""
    return _implausible_volume(side, mask) if volume_ml(mask) < _VOLUME_ML[0] else None


def alignment_fault(side: Side, regions: Mapping[Side, Region]) -> str | None:
    """Why nothing may be learned from a side, however right its contour is."""
    aligned = credibility(regions[side].fit) >= _LEAST_CORRELATION
    return None if aligned else f"the {side.word} side of the head could not be aligned"


def without_strays(side: Side, mask: Volume) -> tuple[Volume, str | None]:
    """The mask without islands that lie far from its largest part, and words for them if it has any."""
    islands, count = ndimage.label(mask.array, np.ones((3, 3, 3)))
    if count == 1:
        return mask, None
    from scipy.spatial import KDTree

    largest = islands == np.bincount(islands[islands > 0]).argmax()
    rest = (islands > 0) & ~largest
    distances_mm = KDTree(mask.grid.points(largest)).query(mask.grid.points(rest))[0]
    kept = largest | np.isin(islands, islands[rest][distances_mm <= _STRAY_MM])
    if not (stray := ~kept[rest]).any():
        return mask, None
    words = f"stray islands of the {side.word} gland, up to {distances_mm[stray].max():.0f} mm away from it"
    return mask.holding(kept.astype(np.uint8))[bounding_box(kept, 1)], words


def volume_ml(mask: Volume) -> float:
    return float(mask.array.sum() * mask.grid.voxel_ml)


def anatomy_faults(content: ContouredCase) -> tuple[dict[Side, str], dict[Side, str]]:
    """Why a contour cannot be the gland that it is named as, and why one could not be checked."""
    try:
        regions = rough_regions(content.scan.volume, shipped_template())
    except NoHead:
        return {}, dict.fromkeys(Side, "no head was found to check the contour against")
    faults, unchecked = {}, {}
    for side, mask in content.glands.items():
        if misaligned := alignment_fault(side, regions):
            unchecked[side] = f"{misaligned}, so the contour was not checked against it"
        elif fault := anatomy_fault(side, mask, content.scan, regions):
            faults[side] = fault
    return faults, unchecked


def read_references(case: AtlasCase) -> ContouredCase:
    """A case with only those glands that a result may be scored against. Its problems say why any other is not."""
    content = read_case(case)
    # A gland that cannot be checked stays in: segmenting fails there too, and that has to count.
    misplaced = anatomy_faults(content)[0] if content.glands else {}
    faults = {side: size_fault(side, mask) or misplaced.get(side) for side, mask in content.glands.items()}
    found = {side: fault for side, fault in faults.items() if fault} | content.faults
    glands = {side: mask for side, mask in content.glands.items() if side not in found}
    return replace(content, glands=glands, problems=(*content.problems, *found.values()), faults={})


def _implausible_volume(side: Side, mask: Volume) -> str:
    return f"the {side.word} gland has an implausible volume of {volume_ml(mask):.1f} ml"
