"""The contoured glands that the network learns from, read from folders laid out as `download-atlas` writes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..alignment.head import find_head
from ..alignment.side import fit_sides
from ..alignment.streaks import mend_streaks
from ..alignment.template import shipped_template
from ..alignment.tissue import tissue_map
from ..io.images.image_file import read_volume
from ..io.padding import scanned_part
from ..network.design import GRID
from ..volume import SKIN_HU, Grid, Volume, bounding_box, largest_component, translation

OPENKBP_OFFSET = 0.15
"""OpenKBP's own masks lie this many voxels to the patient's left of its images, as `fusion` measures."""
_ROOM_MM = 12
"""Kept around the network's box, for turns and shifts."""


@dataclass(frozen=True, eq=False)
class Gland:
    patient: str
    hu: Volume
    """The scan's own voxels around the network's box."""
    mask: Volume
    """On its own grid, which may be finer. Where there are several readings, their mean."""
    template_to_scan: np.ndarray
    from_skin_mm: np.ndarray
    """For each voxel of `hu` outside the patient, the distance to the nearest one inside; 0 inside."""


def _read(path: Path) -> Volume:
    return read_volume(path).upright()


def read_glands(readings: Sequence[Path], offset: float = 0) -> list[Gland]:
    """The glands of one case. `readings` are its folders, one a reader. The masks are moved back by `offset`."""
    scan, template, glands = scanned_part(_read(readings[0] / "img.nrrd")), shipped_template(), []
    tissue = tissue_map(scan)
    for side, fit in fit_sides(tissue, find_head(tissue, template), template, "affine").items():
        files = [file for case in readings if (file := case / f"structures/{side.structure_name}.nrrd").exists()]
        if not files:
            continue
        corners = GRID.moved(fit.template_to_scan).corners()
        hu = scan[scan.grid.box_around(np.r_[corners - _ROOM_MM, corners + _ROOM_MM])].copy()
        mend_streaks(hu)
        mask = _mean_mask([_read(file) for file in files])
        mask = Volume(mask.array, mask.grid.moved(translation(np.array([-offset * hu.grid.spacing_mm[2], 0, 0]))))
        glands.append(Gland(readings[0].name, hu, mask, fit.template_to_scan, _from_skin_mm(hu)))
    return glands


def _mean_mask(masks: Sequence[Volume]) -> Volume:
    first, margin = masks[0], 16
    first = first[bounding_box(first.array)]
    grid = Grid(
        tuple(size + 2 * margin for size in first.grid.shape),
        first.grid.index_to_world @ translation(np.full(3, -margin)),
    )
    mean = np.stack([mask.resampled(grid, outside=0, order=0) > 0 for mask in masks]).mean(axis=0, dtype=np.float32)
    return Volume(mean, grid)[bounding_box(mean, 1)].copy()


def _from_skin_mm(hu: Volume) -> np.ndarray:
    outside = largest_component(hu.array < SKIN_HU)
    return ndimage.distance_transform_edt(outside, hu.grid.spacing_mm).astype(np.float32)
