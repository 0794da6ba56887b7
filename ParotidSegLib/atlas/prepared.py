"""One atlas case, read, aligned and checked, and cut down to its two gland regions."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..alignment.affine import Fit
from ..alignment.region import Region, find_regions
from ..alignment.template import shipped_template
from ..alignment.tissue import scanned_part
from ..archive import read_archive, write_archive
from ..errors import ParotidSegError
from ..io.scan import Scan
from ..sides import Side
from ..volume import Grid, Volume, bounding_box
from .checks import gland_fault
from .reading import AtlasCase, read_case

_FINEST_MM = 1.0
_GLAND_ARRAYS = ("hu", "mask", "matrices", "quality")


@dataclass(frozen=True, eq=False)
class PreparedCase:
    problems: list[str]
    structures: dict[str, str] = field(default_factory=dict)
    """By the side's word, as are the volumes."""
    volumes_ml: dict[str, float] = field(default_factory=dict)
    scan_digest: str | None = None
    """None if the case could not be read."""
    patient_key: str | None = None
    glands: dict[Side, tuple[Region, Volume]] = field(default_factory=dict)
    """The region and the mask of each gland that passed the checks."""

    def save(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        for side, (region, mask) in self.glands.items():
            fit = region.fit
            matrices = region.hu.grid.index_to_world, mask.grid.index_to_world, fit.template_to_scan
            values = region.hu.array, mask.array, np.array(matrices), np.array([fit.correlation, fit.coverage])
            arrays |= {f"{side.word}/{name}": value for name, value in zip(_GLAND_ARRAYS, values, strict=True)}
        write_archive(path, {**vars(self), "glands": list(self.glands)}, arrays, private=True)

    @classmethod
    def load(cls, path: Path) -> "PreparedCase":
        description, arrays = read_archive(path)
        glands = {}
        for side in map(Side, description["glands"]):
            hu, mask, (hu_matrix, mask_matrix, fit), quality = (arrays[f"{side.word}/{n}"] for n in _GLAND_ARRAYS)
            region = Region(Volume(hu, Grid(hu.shape, hu_matrix)), Fit(fit, *quality))
            glands[side] = region, Volume(mask, Grid(mask.shape, mask_matrix))
        return replace(cls(**description), glands=glands)


def scan_digest(scan: Scan) -> str:
    """The same for a scan in any format, axis order or position."""
    voxels = scanned_part(Volume.view_of(scan.image).upright()).array[:, ::3, ::3]
    return hashlib.sha256(np.maximum(voxels, -900).tobytes()).hexdigest()[:16]


def prepare(case: AtlasCase, alignment: str) -> PreparedCase:
    try:
        content = read_case(case)
    except ParotidSegError as error:
        return PreparedCase([f"unreadable: {error}"])
    masks = {side: Volume.view_of(image).upright() for side, image in content.masks.items()}
    masks = {side: mask[bounding_box(mask.array, 1)].copy() for side, mask in masks.items()}
    prepared = PreparedCase(
        list(content.problems),
        {side.word: name for side, name in content.structures.items()},
        {side.word: float(mask.array.sum() * mask.grid.voxel_ml) for side, mask in masks.items()},
        scan_digest(content.scan),
        content.patient_key,
    )
    try:
        regions = find_regions(Volume.view_of(content.scan.image), shipped_template(), alignment)
    except ParotidSegError as error:
        return replace(prepared, problems=[*prepared.problems, str(error)])
    for side, mask in masks.items():
        if any(gap.crosses(mask.grid.points(mask.array)) for gap in content.scan.gaps):
            prepared.problems.append(f"slices are missing at the {side.word} gland")
        elif fault := gland_fault(side, mask, regions, shipped_template()):
            prepared.problems.append(fault)
        else:
            prepared.glands[side] = replace(regions[side], hu=regions[side].hu.binned(_FINEST_MM)), mask
    return prepared
