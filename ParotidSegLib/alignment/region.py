"""From a scan to the two aligned gland regions."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import ParotidSegError
from ..io.padding import scanned_part
from ..network.design import GRID, VOXEL_MM, Output
from ..network.reading import Network, Reading, shipped_network
from ..sides import Side
from ..threads import in_threads
from ..volume import BLUR_REACH, Grid, Volume, transform
from .affine import Fit, Target
from .head import credibility, find_head
from .side import fit_side, fit_sides
from .skin import peeled
from .streaks import clear_of_streaks, mend_streaks
from .template import GLAND_CENTRE, HEAD_GRID, REGION_MM, Template
from .tissue import tissue_map

_LEAST_HEAD_CORRELATION = 0.35
_LEAST_MEAN_CORRELATION = 0.48
"""For the head alone, and for its mean with the better side. Higher refuses real heads; lower accepts necks."""
_NO_HEAD = "no head found: the scan must be a CT that covers the parotid glands, from the ear to the angle of the jaw"
_KEPT = Grid.spanning(np.subtract(REGION_MM[0], 6), np.add(REGION_MM[1], 6), (3, 3, 3))
"""What is copied from the scan: the region and the network's box, with room for a second fit. Larger costs time."""
_BULKY_ML = 8
"""Less bolus than this hardly moves a fit, and is not worth the time of a second one."""
_SMALL_MOVE_MM = 2.5
"""The network is trained to bear such shifts. Lower reads more sides twice, at a cost in time."""
SAMPLED_HU = (-300, 400)
"""Clipping comes before interpolation, so that air and metal do not bleed into the soft tissue beside them."""
_SIGMA_PER_VOXEL = 0.2
"""Coarse scans are mostly sampled from fine ones, not averaged, so their edges are sharp and a light blur matches."""
_CUBIC_ABOVE_MM = 2
"""Cubic interpolation keeps coarse pixels' edges, for 0.004 of cross-validated Dice. Finer ones are blurred anyway."""


class NoHead(ParotidSegError):
    """The scan is readable, but does not show the parotid glands' part of a head."""


@dataclass(frozen=True, eq=False)
class Region:
    """The upright part of a scan around one gland, in its own voxels, and where the template lies in it."""

    hu: Volume
    fit: Fit
    ruined_slices: tuple[int, ...] = ()
    reading: Reading | None = None

    @property
    def seen(self) -> Reading:
        if self.reading is None:
            raise ValueError("the network has not read this region")
        return self.reading

    def placed(self, grid: Grid) -> Grid:
        """A grid of template space, laid into the scan."""
        return grid.moved(self.fit.template_to_scan)

    def sampled(self, grid: Grid, voxel_mm: np.ndarray) -> np.ndarray:
        """HU on a grid of template space, no sharper than a scan with (z, y, x) voxels of `voxel_mm`."""
        hu, placed, own_mm = self.hu, self.placed(grid), self.hu.grid.spacing_mm
        lacking = np.maximum(voxel_mm, grid.spacing_mm) ** 2 - own_mm**2
        sigma_mm, is_cubic = _SIGMA_PER_VOXEL * np.sqrt(np.maximum(lacking, 0)), own_mm[1] > _CUBIC_ABOVE_MM
        if not is_cubic:  # A spline leans on every voxel, but the blur only on those within its reach.
            reach = np.ceil(BLUR_REACH * (sigma_mm / own_mm).max())
            hu = hu[hu.grid.box_around(hu.grid[hu.grid.box_around(placed.corners())].corners(margin=reach))]
        return (
            hu.holding(np.clip(hu.array, *SAMPLED_HU)).blurred(sigma_mm).resampled(placed, order=3 if is_cubic else 1)
        )


def find_regions(
    scan: Volume, template: Template, alignment: str, network: Network | None = None
) -> dict[Side, Region]:
    """Each region as the network has read it, by default the built-in one, and without bolus.

    A scan is refused unless the head, together with its better side, is like the template.
    """
    located, network = _Located(scan, template, alignment), network or shipped_network()
    read = in_threads(lambda side: _read(located.region(side), network, template, alignment), list(Side))
    regions = dict(zip(Side, read, strict=True))
    likeness = max(credibility(region.fit) for region in regions.values())
    if (located.likeness + likeness) / 2 < _LEAST_MEAN_CORRELATION:
        sides = (located.between_streaks(template.side_target, region.fit) for region in regions.values())
        head = located.between_streaks(template.head_target, located.head)
        if (head + max(likeness, *sides)) / 2 < _LEAST_MEAN_CORRELATION:
            raise NoHead(_NO_HEAD)
    return regions


def rough_regions(scan: Volume, template: Template) -> dict[Side, Region]:
    """Without the network: several times faster, and near enough to tell whether a contour lies on its gland."""
    located = _Located(scan, template, "affine")
    return {side: located.region(side) for side in Side}


class _Located:
    """The head and its two sides in a scan, with any bolus still on them."""

    def __init__(self, scan: Volume, template: Template, alignment: str) -> None:
        scanned = scanned_part(scan.upright())
        self._tissue = tissue_map(scanned)
        if min(self._tissue.grid.shape) < 3:  # no slice lies between two others
            raise NoHead(_NO_HEAD)
        self.head = find_head(self._tissue, template)
        self._hu = scanned[scanned.grid.box_around(HEAD_GRID.moved(self.head.template_to_scan).corners())]
        self.likeness = credibility(self.head)
        if (
            self.likeness < _LEAST_HEAD_CORRELATION
            and self.between_streaks(template.head_target, self.head) < _LEAST_HEAD_CORRELATION
        ):
            raise NoHead(_NO_HEAD)
        self._scanned, self._fits = scanned, fit_sides(self._tissue, self.head, template, alignment)

    def region(self, side: Side) -> Region:
        fit = self._fits[side]
        hu = self._scanned[self._scanned.grid.box_around(_KEPT.moved(fit.template_to_scan).corners())].copy()
        return Region(hu, fit, tuple(mend_streaks(hu).tolist()))

    def between_streaks(self, target: Target, fit: Fit) -> float:
        """A fit's credibility on the slices that dental metal has spared, if that is higher than on all."""
        spared = target.measure(self._tissue, fit.template_to_scan, clear_of_streaks(self._hu))
        return max(credibility(fit), credibility(spared))


def _read(region: Region, network: Network, template: Template, alignment: str) -> Region:
    """Thick bolus draws the first fit outwards, so the side is then fitted again without it, and read again."""

    def with_reading(region: Region) -> Region:
        reading = network.read(Volume(region.sampled(GRID, VOXEL_MM), region.placed(GRID)))
        return replace(region, hu=peeled(region.hu, reading), reading=reading)

    first = with_reading(region)
    if first.seen.volume_ml(Output.FOREIGN) < _BULKY_ML:
        return first
    fit = fit_side(tissue_map(first.hu), region.fit.template_to_scan, template, alignment)
    move_mm = np.linalg.norm(transform(fit.template_to_scan - region.fit.template_to_scan, GLAND_CENTRE))
    if credibility(fit) < credibility(region.fit):
        return first
    return with_reading(replace(region, fit=fit)) if move_mm > _SMALL_MOVE_MM else replace(first, fit=fit)
