"""An output's glands as they are now: who drew each, and what it measures after any edit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ParotidSegLib.events import GlandResult
from ParotidSegLib.io.provenance import GlandMark, Mark, Origin
from ParotidSegLib.sides import Side

from . import output as outputs
from .exchange import AIR_HU
from .geometry import Image, resampled_slices, volume_image


@dataclass(frozen=True)
class Gland:
    side: Side
    mask: Image | None
    computed: GlandResult | None
    """The run's report, from before any edit. A gland that was drawn by hand or loaded from a file has none."""
    edited: bool
    mark: Mark | None

    @property
    def may_await_review(self) -> bool:
        """Whether a model drew it, and neither an edit nor a review is known."""
        marked = self.mark.glands.get(self.side) if self.mark else None
        return bool(marked and marked.origin is Origin.AUTOMATIC and not marked.reviewed)

    def measures(self, ct: Any) -> tuple[float, float | None]:
        """The volume in ml and, if the CT is at hand, the mean HU."""
        if not self.mask:
            return 0.0, None
        if self.computed and not self.edited:
            return self.computed["volume_ml"], self.computed["mean_hu"]
        volume_ml = float(self.mask.voxels.sum() * self.mask.grid.voxel_ml)
        if not (ct and ct.GetImageData() and ct.GetImageData().GetNumberOfScalarComponents() == 1):
            return volume_ml, None
        hu = np.stack(list(resampled_slices(volume_image(ct), self.mask.grid, AIR_HU)))
        return volume_ml, float(hu[self.mask.voxels].mean())


def glands_of(output: Any) -> list[Gland]:
    """Each gland that is there, or that a run reported on."""
    masks, reports = outputs.gland_masks(output), {report["side"]: report for report in outputs.review_of(output)}
    return [
        _gland(output, side, masks.get(side), reports.get(side.word))
        for side in Side
        if side in masks or side.word in reports
    ]


def _gland(output: Any, side: Side, mask: Image | None, computed: GlandResult | None) -> Gland:
    if not mask:
        return Gland(side, None, computed, bool(computed and computed["volume_ml"]), None)
    edited, mark = bool(computed) and not outputs.is_unedited(output, mask), outputs.mark_of(output, side)
    if computed and mark:
        # The scene knows the edits and the CT. The command's digests would not survive a change of grid.
        origin, reasons = Origin.CORRECTED if edited else Origin.AUTOMATIC, " ".join(computed["reasons"])
        mark = Mark(mark.model, "", {side: GlandMark(origin, "", reasons=reasons)})
    return Gland(side, mask, computed, edited, mark)
