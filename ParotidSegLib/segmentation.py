"""Segmenting one scan."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from .alignment.region import find_regions
from .errors import ParotidSegError
from .io.grid import blank_like, writable
from .io.scan import Scan, scan_from_image
from .model import Model, load_model
from .outline import outline
from .progress import Progress, silent
from .review import Finding, GlandReport, review
from .sides import Side
from .volume import Grid, Volume


@dataclass(frozen=True, eq=False)
class Result:
    labels: sitk.Image
    """On the scan's grid: 0 for background, 1 for the left gland and 2 for the right."""
    glands: dict[Side, GlandReport]
    masks: dict[Side, Volume]
    """Each gland within its own box, as are the probabilities."""
    probabilities: dict[Side, Volume]

    def probability_image(self) -> sitk.Image:
        """The probability of gland, on the part of the scan's grid that holds the glands."""
        whole = Grid.of_image(self.labels)
        grid = whole[whole.box_around(np.vstack([part.grid.corners() for part in self.probabilities.values()]))]
        parts = [part.resampled(grid, outside=0, order=0) for part in self.probabilities.values()]
        return Volume(np.clip(np.max(parts, axis=0), 0, 1), grid).to_image()


def segment(
    scan: Scan | sitk.Image,
    model: Model | None = None,
    *,
    sides: Collection[Side] = tuple(Side),
    progress: Progress = silent,
) -> Result:
    """Outline the glands, by default with the built-in model."""
    scan, model = scan if isinstance(scan, Scan) else scan_from_image(scan), model or load_model()
    progress(0, "Finding the head")
    voxels = Volume.view_of(scan.image)
    regions = find_regions(voxels, model.template, model.settings.alignment)
    found = {}
    for side, region in regions.items():
        progress(0.3 * side, f"Outlining the {side.word} gland")
        probability = model.probability(region)
        if side in sides:
            _refuse_gaps(scan, probability.grid.points(probability.array > model.cut), side)
        found[side] = Finding(voxels, region, *outline(probability, region.hu, model.cut))
    progress(0.9, "Reviewing the glands")
    reports = review(found, model.atlas)
    wanted = [side for side in Side if side in sides]
    if not any(reports[side].volume_ml for side in wanted):
        raise ParotidSegError("no parotid gland found: the scan may not cover it, or it may have been removed")
    labels = blank_like(scan.image, sitk.sitkUInt8)
    canvas = Volume(writable(labels), Grid.of_image(labels)).upright()
    for side in wanted:
        mask = found[side].mask
        corner = np.rint(canvas.grid.indices(mask.grid.index_to_world[:3, 3])).astype(int)
        canvas.array[*map(slice, corner, corner + mask.grid.shape)][mask.array] = side
    progress(1, "Done")
    return Result(
        labels,
        {side: reports[side] for side in wanted},
        {side: found[side].mask for side in wanted},
        {side: found[side].probability for side in wanted},
    )


def _refuse_gaps(scan: Scan, points: np.ndarray, side: Side) -> None:
    for gap in scan.gaps:
        if len(points) and gap.crosses(points):
            raise ParotidSegError(
                f"slices are missing at the {side.word} gland, leaving a gap of {gap.width_mm:.0f} mm; "
                "export the whole series again"
            )
