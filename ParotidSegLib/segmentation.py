"""Segmenting one scan."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .alignment.region import find_regions
from .errors import ParotidSegError
from .io.digests import contour_digest, scan_digest
from .io.labels import LabelMap, label_map
from .io.provenance import GlandMark, Mark, Origin
from .io.scan import Scan, scan_from_image
from .model import Model, load_model
from .outline import absent_sides, inside_skin, outline
from .progress import Progress, silent, span
from .review import Finding, GlandReport, review
from .sides import Side
from .threads import in_threads, meanwhile
from .volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk


@dataclass(frozen=True, eq=False)
class Result:
    label_map: LabelMap
    glands: dict[Side, GlandReport]
    masks: dict[Side, Volume]
    """Each gland within its own box, as are the probabilities."""
    probabilities: dict[Side, Volume]
    mark: Mark
    """Names the model, the scan and the glands as they were drawn. It is in the metadata of `labels` too."""

    @cached_property
    def labels(self) -> "sitk.Image":
        """On the scan's grid: 0 for background, 1 for the left gland and 2 for the right."""
        return self.label_map.to_image()

    def probability(self) -> Volume:
        """The probability of gland, on the part of the scan's grid that holds the glands."""
        whole = self.label_map.volume.grid
        grid = whole[whole.box_around(np.vstack([part.grid.corners() for part in self.probabilities.values()]))]
        parts = [part.resampled(grid, outside=0, order=0) for part in self.probabilities.values()]
        return Volume(np.clip(np.max(parts, axis=0), 0, 1), grid)


def segment(
    scan: "Scan | sitk.Image",
    model: Model | None = None,
    *,
    sides: Collection[Side] = tuple(Side),
    progress: Progress = silent,
) -> Result:
    """Outline the glands, by default with the built-in model."""
    scan, model = scan if isinstance(scan, Scan) else scan_from_image(scan), model or load_model()
    progress(0, "Finding the head")
    voxels = scan.volume
    with meanwhile(scan_digest, scan) as digest:
        regions = find_regions(voxels, model.template, model.settings.alignment, model.network)
    absent = absent_sides(regions, model.settings.uses_network)

    def outlined(side: Side) -> Finding:
        region = regions[side]
        probability, unguided = model.probabilities(region)
        if side in sides:
            _refuse_gaps(scan, probability.grid.points(probability.array > model.cut), side)
        possible = inside_skin(probability.holding(probability.array * (side not in absent)), region)
        drawing = outline(possible, region.hu, model.cut, sharpen=model.settings.uses_network)
        return Finding(voxels, region, *drawing, unguided)

    outlines = in_threads(outlined, list(regions), span(progress, 0.5, 0.9), "Outlining the glands")
    found = dict(zip(regions, outlines, strict=True))
    progress(0.9, "Reviewing the glands")
    reports = review(found, model.atlas)
    wanted = [side for side in Side if side in sides]
    if not any(reports[side].volume_ml for side in wanted):
        raise ParotidSegError("no parotid gland found: the scan may not cover it, or it may have been removed")
    masks = {side: found[side].mask for side in wanted}
    drawn = {side: mask for side, mask in masks.items() if reports[side].volume_ml}
    marks = {
        side: GlandMark(Origin.AUTOMATIC, contour_digest(mask, voxels.grid), reasons=" ".join(reports[side].reasons))
        for side, mask in drawn.items()
    }
    mark = Mark(model.identity, digest.result(), marks)
    progress(1, "Done")
    return Result(
        label_map(drawn, scan, mark),
        {side: reports[side] for side in wanted},
        masks,
        {side: found[side].probability for side in wanted},
        mark,
    )


def _refuse_gaps(scan: Scan, points: np.ndarray, side: Side) -> None:
    for gap in scan.gaps:
        if len(points) and gap.crosses(points):
            raise ParotidSegError(
                f"slices are missing at the {side.word} gland, leaving a gap of {gap.width_mm:.0f} mm; "
                "export the whole series again"
            )
