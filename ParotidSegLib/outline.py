"""From a probability on the working grid to a gland's mask in the scan's own voxels."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from .alignment.region import Region
from .methods.space import gland_tissue
from .network.design import Output
from .sides import Side
from .volume import Volume, bounding_box, largest_component

_FAINT = 0.03
"""The probability is kept down to this. Lower keeps more of its fringe, in a larger box."""
_NEVER_GLAND_HU = (-250, 250)
"""Air and bone lie beyond. A narrower range would cut into fatty or contrast-enhanced glands."""
_SKIN_MM = 2.0
"""The layer beside air that is taken out. A thicker one costs gland in thin patients."""
_SMOOTHING_MM = 1.0
"""Removes the working grid's steps. More rounds off the gland's thin parts."""
_CERTAIN = 0.85
"""Above this, air and bone values count as a streak or a contrast-filled vessel. Lower lets real bone in."""
_DISC_RADIUS_SQUARED = 1.3
"""A little over 1, so that a disc of a few pixels is round and not a diamond."""
_SHARPENING, _LIKENESS_HU, _NEUTRAL_LIKENESS = 0.35, 35, 0.6
"""Tuned on the experts' cross-validation, where they give 0.006 of Dice. Stronger is no better, and more ragged."""
_LEAST_GLAND_ML = 1.0
"""Where the network sees less, there is no gland. Higher leaves more removed glands undrawn, and wasted real ones."""


def absent_sides(regions: Mapping[Side, Region], uses_network: bool) -> list[Side]:
    """Where no gland is to be drawn, though an atlas would draw one regardless.

    A network that sees neither gland more likely does not know such a scan, so it overrules no independent model.
    """
    absent = [side for side, region in regions.items() if region.seen.volume_ml(Output.GLAND) < _LEAST_GLAND_ML]
    return absent if uses_network or len(absent) < len(regions) else []


def inside_skin(probability: Volume, region: Region) -> Volume:
    return probability.holding(probability.array * (1 - region.seen[Output.FOREIGN].resampled(probability.grid)))


def _sharpened(probability: np.ndarray, hu: np.ndarray) -> np.ndarray:
    """Near the edge, a voxel gains if its own HU is like the gland's, and loses if not. The working grid blurs that."""
    likeness = np.exp(-0.5 * ((hu - np.float32(gland_tissue(hu, probability)[0])) / _LIKENESS_HU) ** 2)
    doubt = np.minimum(np.minimum(probability, 1 - probability) / _SHARPENING, 1)
    return probability + _SHARPENING * doubt * (likeness - _NEUTRAL_LIKENESS)


def outline(probability: Volume, hu: Volume, cut: float, *, sharpen: bool = False) -> tuple[Volume, Volume]:
    """The probability and the mask, in the gland's box of `hu`. Air, bone and skin are taken out at its resolution."""
    probability = probability[bounding_box(probability.array >= min(_FAINT, probability.array.max()), 1)]
    hu = hu[hu.grid.box_around(probability.grid.corners())]
    fine = hu.holding(probability.resampled(hu.grid, outside=0))
    if sharpen:
        fine = fine.holding(_sharpened(fine.array, hu.array))
    air, bone = hu.array < _NEVER_GLAND_HU[0], hu.array > _NEVER_GLAND_HU[1]
    reach = (_SKIN_MM / hu.grid.spacing_mm[1:] + 0.25).astype(int)  # three quarters of a pixel count as one
    offsets = np.indices(2 * reach + 1) - reach[:, None, None]
    disc = ((offsets / np.maximum(reach, 1)[:, None, None]) ** 2).sum(axis=0) <= _DISC_RADIUS_SQUARED
    barred = (bone | ndimage.binary_dilation(air, disc[None])) & (fine.array < _CERTAIN)
    mask = (fine.holding(fine.array * ~barred).blurred(_SMOOTHING_MM).array > cut) & ~barred
    return fine, hu.holding(largest_component(mask))
