"""From a scan to the two aligned gland regions."""

from dataclasses import dataclass

import numpy as np

from ..errors import ParotidSegError
from ..sides import Side
from ..volume import Grid, Volume
from .affine import Fit
from .bolus import peel
from .head import credibility, find_head
from .side import fit_sides
from .streaks import mend_streaks
from .template import REGION_GRID, Template
from .tissue import scanned_part, tissue_map

_LEAST_HEAD_CORRELATION = 0.35
_LEAST_MEAN_CORRELATION = 0.48
"""For the head alone, and for its mean with the better side. Higher refuses real heads; lower accepts necks."""
_NO_HEAD = "no head found: the scan must be a CT that covers the parotid glands, from the ear to the angle of the jaw"
_HEAD_BOX = Grid.spanning((-120, -104, -68), (120, 76, 52), (4, 4, 4))
"""What is copied from the scan: the head template, with room for bolus and both regions. Larger costs memory."""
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
    peeled: bool = False
    """Whether bolus or a mask was taken off this side."""
    ruined_slices: tuple[int, ...] = ()

    def placed(self, grid: Grid) -> Grid:
        """A grid of template space, laid into the scan."""
        return grid.moved(self.fit.template_to_scan)

    def sampled(self, grid: Grid, voxel_mm: np.ndarray) -> np.ndarray:
        """HU on a grid of template space, no sharper than a scan with (z, y, x) voxels of `voxel_mm`."""
        clipped = self.hu.holding(np.clip(self.hu.array, *SAMPLED_HU))
        lacking = np.maximum(voxel_mm, grid.spacing_mm) ** 2 - self.hu.grid.spacing_mm**2
        blurred = clipped.blurred(_SIGMA_PER_VOXEL * np.sqrt(np.maximum(lacking, 0)))
        return blurred.resampled(self.placed(grid), order=3 if self.hu.grid.spacing_mm[1] > _CUBIC_ABOVE_MM else 1)


def find_regions(scan: Volume, template: Template, alignment: str) -> dict[Side, Region]:
    """Refuses a scan unless the head, together with its better side, is like the template."""
    scanned = scanned_part(scan.upright())
    tissue = tissue_map(scanned)
    if min(tissue.grid.shape) < 3:  # no slice lies between two others
        raise NoHead(_NO_HEAD)
    head = find_head(tissue, template)
    given = scanned[scanned.grid.box_around(_HEAD_BOX.moved(head.template_to_scan).corners())]
    hu = given.copy()
    if sum(peel(_cheek(hu, head, side)) for side in Side):
        tissue = tissue_map(hu)
        head = find_head(tissue, template)
    if credibility(head) < _LEAST_HEAD_CORRELATION:
        raise NoHead(_NO_HEAD)
    fits = fit_sides(tissue, head, template, alignment)
    if (credibility(head) + max(map(credibility, fits.values()))) / 2 < _LEAST_MEAN_CORRELATION:
        raise NoHead(_NO_HEAD)
    regions = {}
    for side, fit in fits.items():
        box = hu.grid.box_around(REGION_GRID.moved(fit.template_to_scan).corners())
        crop, peeled = hu[box].copy(), not np.array_equal(hu.array[box], given.array[box])
        regions[side] = Region(crop, fit, peeled, tuple(mend_streaks(crop).tolist()))
    return regions


def _cheek(hu: Volume, head: Fit, side: Side) -> Volume:
    """A view of one half of the head, whose last axis runs inwards."""
    middle = int(np.clip(hu.grid.indices(head.template_to_scan[:3, 3])[2], 1, hu.grid.shape[2] - 1))
    return hu[:, :, : middle - 1 : -1] if side is Side.LEFT else hu[:, :, :middle]
