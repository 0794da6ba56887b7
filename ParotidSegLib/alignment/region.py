"""From a scan to the two aligned gland regions."""

from dataclasses import dataclass

import numpy as np

from ..errors import ParotidSegError
from ..sides import Side
from ..volume import Grid, Volume
from .affine import Fit
from .head import credibility, find_head
from .side import fit_sides
from .template import REGION_GRID, Template
from .tissue import scanned_part, tissue_map

LEAST_HEAD_CORRELATION = 0.76
SAMPLED_HU = (-300, 400)
"""Clipping comes before interpolation, so that air and metal do not bleed into the soft tissue beside them."""
_SIGMA_PER_VOXEL = 0.41
"""The blur of linear interpolation, as a standard deviation."""


@dataclass(frozen=True, eq=False)
class Region:
    """The upright part of a scan around one gland, in its own voxels, and where the template lies in it."""

    hu: Volume
    fit: Fit

    def placed(self, grid: Grid) -> Grid:
        """A grid of template space, laid into the scan."""
        return grid.moved(self.fit.template_to_scan)

    def sampled(self, grid: Grid, voxel_mm: np.ndarray) -> np.ndarray:
        """HU on a grid of template space, no sharper than a scan with (z, y, x) voxels of `voxel_mm`."""
        clipped = self.hu.holding(np.clip(self.hu.array, *SAMPLED_HU))
        lacking = np.maximum(voxel_mm, grid.spacing_mm) ** 2 - self.hu.grid.spacing_mm**2
        return clipped.blurred(_SIGMA_PER_VOXEL * np.sqrt(np.maximum(lacking, 0))).resampled(self.placed(grid))


def locate_head(scanned: Volume, template: Template) -> tuple[Volume, Fit]:
    """The scan's `tissue_map`, and the head in it."""
    tissue = tissue_map(scanned)
    head = find_head(tissue, template) if min(tissue.grid.shape) > 2 else None
    if head is None or credibility(head) < LEAST_HEAD_CORRELATION:
        raise ParotidSegError(
            "no head found: the scan must be a CT that covers the parotid glands, from the ear to the angle of the jaw"
        )
    return tissue, head


def find_regions(scan: Volume, template: Template, alignment: str) -> dict[Side, Region]:
    scanned = scanned_part(scan.upright())
    tissue, head = locate_head(scanned, template)
    return {
        side: Region(scanned[scanned.grid.box_around(REGION_GRID.moved(fit.template_to_scan).corners())].copy(), fit)
        for side, fit in fit_sides(tissue, head, template, alignment).items()
    }
