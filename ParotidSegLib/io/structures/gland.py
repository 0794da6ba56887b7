"""A structure that was read as a gland: its mask on the scan, whether that is whole, and who drew it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...sides import Side
from ...volume import Grid, Volume, bounding_box
from ..digests import contour_digest
from ..gaps import MAX_BRIDGED_GAP_MM
from ..provenance import GlandMark, Mark, Origin
from .structure import Structure

_LEAST_PART = 0.1
"""A smaller share of a gland beyond a wide gap is a stray island, and does not mean that its middle is missing."""
_BLUNT_END = 0.5
"""Unless a slice at the gap has this share of the largest one's area: a gland that ends tapers first."""


@dataclass(frozen=True, eq=False)
class Gland:
    structure: Structure
    mask: Volume
    """0 and 1, upright, in its own box of the scan's grid."""
    origin: Origin
    reviewed: bool = False
    is_as_written: bool = False
    """Whether its mark has the digest of these very voxels, in this place of the scan."""
    filled_slices: int = 0
    fault: str = ""
    """Why the mask is only part of what was drawn or meant, if it is."""
    has_foreign_grid: bool = False
    """Whether its file has the scan's matrix in voxels of another size, which no crop or resampling gives."""

    @property
    def mark(self) -> Mark:
        return self.structure.mark or Mark("", "")

    @property
    def is_own_result(self) -> bool:
        """Whether one of ParotidSeg's models drew it, and nobody has changed it."""
        return self.origin is Origin.AUTOMATIC and bool(self.mark.model)

    @property
    def awaits_review(self) -> bool:
        return self.is_own_result and not self.reviewed


def read_gland(structure: Structure, side: Side, scan_grid: Grid) -> Gland | None:
    """None if it has no voxel in the scan."""
    stored = structure.mask()
    if not stored.array.any():
        return None
    drawn = stored[bounding_box(stored.array)]
    drawn = drawn.holding(drawn.array.astype(np.uint8))
    mask = drawn.labels_on(scan_grid[scan_grid.box_around(drawn.grid.corners(margin=1.5))])
    if not mask.array.any():
        return None
    mask = mask[bounding_box(mask.array, 1)].upright().copy()

    marked = structure.mark.glands.get(side) if structure.mark else None
    is_as_written = bool(marked and marked.digest == contour_digest(mask, scan_grid))
    filled = _fill_skipped_slices(mask) if structure.by_planes and not is_as_written else 0
    now = GlandMark(structure.declared or Origin.MANUAL, "")
    if marked:  # A file that was made for another copy of the scan still has the same voxels on its own grid.
        now = mark_now(marked, contour_digest(mask, scan_grid), contour_digest(drawn, stored.grid))
        structure = replace(structure, mark=structure.mark and structure.mark.of(side))
    fault = ""
    if _continues_outside(drawn, mask.grid, scan_grid):
        fault = f"the {side.word} gland lies partly outside the scan"
    elif _has_skipped_slices(mask):
        fault = f"the {side.word} gland is not whole: slices were skipped within it"
    reviewed, foreign = now.reviewed or structure.approved, _is_foreign(stored.grid, scan_grid)
    return Gland(structure, mask, now.origin, reviewed, is_as_written, filled, fault, foreign)


def mark_now(marked: GlandMark, digest: str, *other_digests: str) -> GlandMark:
    """What a gland's mark should say, now that its voxels have this digest. An edit makes it corrected."""
    if marked.digest in ("", digest, *other_digests):
        return replace(marked, digest=digest)
    origin = Origin.MANUAL if marked.origin is Origin.MANUAL else Origin.CORRECTED
    return replace(marked, origin=origin, digest=digest, reviewed=False)


def _is_foreign(grid: Grid, scan_grid: Grid) -> bool:
    """A clinic's scans share their rows and columns, and differ in their field of view and number of slices."""
    axes = slice(0 if grid.shape == scan_grid.shape else 1, 3)
    sizes_mm = np.sort([grid.spacing_mm[axes], scan_grid.spacing_mm[axes]])
    return grid.shape[1:] == scan_grid.shape[1:] and not np.allclose(sizes_mm[0], sizes_mm[1], rtol=1e-3)


def _skips(mask: Volume) -> list[tuple[int, int]]:
    """The drawn slices below and above each run of empty ones, where one's shape lies over the other's."""
    planes, drawn = mask.array, np.flatnonzero(mask.array.any(axis=(1, 2))).tolist()
    return [(low, high) for low, high in pairwise(drawn) if high > low + 1 and (planes[low] & planes[high]).any()]


def _is_narrow(low: int, high: int, mask: Volume) -> bool:
    return bool((high - low) * mask.grid.spacing_mm[0] <= MAX_BRIDGED_GAP_MM)


def _fill_skipped_slices(mask: Volume) -> int:
    """Give each the shape of the nearest drawn slice, as a planning system interpolates. Returns their number."""
    filled = 0
    for low, high in _skips(mask):
        if _is_narrow(low, high, mask):
            middle = (low + high) // 2 + 1
            mask.array[low:middle], mask.array[middle:high] = mask.array[low], mask.array[high]
            filled += high - low - 1
    return filled


def _has_skipped_slices(mask: Volume) -> bool:
    """Stripes, or a wide gap. One narrow gap in a painted mask is taken as meant."""
    areas = mask.array.sum(axis=(1, 2))
    shares = np.cumsum(areas) / areas.sum()
    inner = [
        (low, high)
        for low, high in _skips(mask)
        if _LEAST_PART < shares[low] < 1 - _LEAST_PART or areas[[low, high]].max() > _BLUNT_END * areas.max()
    ]
    return len(inner) > 1 or any(not _is_narrow(low, high, mask) for low, high in inner)


def _continues_outside(drawn: Volume, box: Grid, scan_grid: Grid) -> bool:
    """Whether some of what was drawn lies beyond the scan, next to the rest. A far stray contour does not count."""

    def within(points: np.ndarray, grid: Grid, margin: float | np.ndarray) -> np.ndarray:
        indices = grid.indices(points)
        return ((indices > -margin) & (indices < np.array(grid.shape) - 1 + margin)).all(axis=1)

    if within(drawn.grid.corners(), scan_grid, 0.51).all():
        return False
    points = drawn.grid.points(drawn.array)
    return bool(within(points[~within(points, scan_grid, 0.51)], box, MAX_BRIDGED_GAP_MM / box.spacing_mm).any())
