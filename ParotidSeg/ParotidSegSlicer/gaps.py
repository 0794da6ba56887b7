"""Missing slices. The worker gets a CT that is interpolated across them, so it cannot warn of them itself."""

from collections.abc import Mapping

import numpy as np

from ParotidSegLib.io.gaps import wide_gaps
from ParotidSegLib.sides import Side

from .geometry import Grid, Image


def sides_at_gaps(ct: Grid, working: Grid, masks: Mapping[Side, Image]) -> list[Side]:
    """The glands that touch or span a stretch where the CT's transform pulls its slices far apart."""
    if working is ct:
        return []
    normal = working.ijk_to_frame[:3, 2]
    gaps = wide_gaps(ct.spine_in(working.frame), normal / np.linalg.norm(normal))
    return [
        side for side, mask in masks.items() if any(gap.crosses(mask.grid.lattice_in(working.frame)) for gap in gaps)
    ]
