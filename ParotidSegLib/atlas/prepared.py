"""One atlas case, read, aligned and checked, and cut down to its two gland regions."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..alignment.affine import Fit
from ..alignment.region import Region, find_regions
from ..alignment.template import shipped_template
from ..archive import read_archive, write_archive
from ..errors import ParotidSegError
from ..io.digests import scan_digest
from ..network.reading import Network, Reading
from ..sides import Side
from ..volume import Grid, Volume
from .checks import alignment_fault, anatomy_fault, size_fault, volume_ml, without_strays
from .reading import AtlasCase, read_case

_FINEST_MM = 1.0
"""Finer voxels are averaged: no working grid is finer, and the cache stays small."""
_GLAND_ARRAYS = ("hu", "mask", "reading", "matrices", "quality")


@dataclass(frozen=True, eq=False)
class PreparedCase:
    problems: list[str]
    structures: dict[str, str] = field(default_factory=dict)
    """By the side's word, as are the volumes."""
    volumes_ml: dict[str, float] = field(default_factory=dict)
    scan_digest: str | None = None
    """None if the case could not be read."""
    glands: dict[Side, tuple[Region, Volume]] = field(default_factory=dict)
    """The region and the mask of each gland that passed the checks."""
    slice_number: int | None = None
    """Which of the case's files is a slice of its CT, if that is DICOM."""

    def save(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        for side, (region, mask) in self.glands.items():
            fit, grids = region.fit, (region.hu.grid, mask.grid, region.seen.grid)
            matrices = np.array([*(grid.index_to_world for grid in grids), fit.template_to_scan])
            quality = np.array([fit.correlation, fit.coverage])
            values = region.hu.array, mask.array, region.seen.percent, matrices, quality
            arrays |= {f"{side.word}/{name}": value for name, value in zip(_GLAND_ARRAYS, values, strict=True)}
        write_archive(path, {**vars(self), "glands": list(self.glands)}, arrays, private=True)

    @classmethod
    def load(cls, path: Path) -> "PreparedCase":
        description, arrays = read_archive(path)
        glands = {}
        for side in map(Side, description["glands"]):
            hu, mask, percent, matrices, quality = (arrays[f"{side.word}/{name}"] for name in _GLAND_ARRAYS)
            hu_matrix, mask_matrix, reading_matrix, fit = matrices
            reading = Reading(percent, Grid(percent.shape[:3], reading_matrix))
            region = Region(Volume(hu, Grid(hu.shape, hu_matrix)), Fit(fit, *quality), reading=reading)
            glands[side] = region, Volume(mask, Grid(mask.shape, mask_matrix))
        return replace(cls(**description), glands=glands)


def prepare(case: AtlasCase, alignment: str, network: Network | None = None) -> PreparedCase:
    try:
        content = read_case(case)
    except ParotidSegError as error:
        return PreparedCase([f"unreadable: {error}"])
    scan = content.scan
    prepared = PreparedCase(
        [*content.problems, *content.faults.values()],
        {side.word: name for side, name in content.structures.items()},
        {side.word: volume_ml(mask) for side, mask in content.glands.items()},
        scan_digest(scan),
        slice_number=case.files.index(scan.series.slices[0].path) if scan.series else None,
    )
    try:
        regions = find_regions(scan.volume, shipped_template(), alignment, network)
    except ParotidSegError as error:
        return replace(prepared, problems=[*prepared.problems, str(error)])
    for side, mask in content.glands.items():
        if side in content.faults:
            continue
        if (
            fault := size_fault(side, mask)
            or alignment_fault(side, regions)
            or anatomy_fault(side, mask, scan, regions)
        ):
            prepared.problems.append(fault)
            continue
        gland, strays = without_strays(side, mask)
        prepared.problems.extend([strays] if strays else [])
        prepared.glands[side] = replace(regions[side], hu=regions[side].hu.binned(_FINEST_MM)), gland
    return prepared
