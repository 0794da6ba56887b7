"""Mend the slices that streaks from dental metal have ruined, from the clean slices above and below."""

import numpy as np

from ..volume import SKIN_HU, Volume

_LAG_MM = 4
"""About the coarsest scans' pixel, so that roughness means the same in all. A shorter lag would measure noise."""
_OPEN_AIR_HU = -900
"""Far below the skin's value, so that dark streaks still count as tissue."""
_LEAST_SAMPLES = 50
"""A slice with less tissue is not judged: its edges alone would make it rough."""
_SMOOTHER_PART = 0.25
"""The quantile of the changes. A higher one notices narrower streaks, but also the edges of bone."""
_ROUGH_HU, _ROUGH_RATIO = 55, 1.6
"""A slice is mended above this roughness and this multiple of the median. Lower loses real anatomy in noisy scans."""
_RUINED_HU = 80
"""Above this a slice is also reported. Lower would warn of most scans with fillings."""
_AIR_WEIGHT = 0.01
"""Between tissue in one clean slice and air in the other, the tissue wins: their mean would look like neither."""


def roughness(hu: Volume) -> np.ndarray:
    """For each slice, how much the smoother part of its tissue changes over a few millimetres."""
    down, across = np.maximum(1, np.rint(_LAG_MM / hu.grid.spacing_mm[1:])).astype(int)
    values = hu.array[:, ::down, ::across].astype(np.float32)
    corners = values[:, 1:, 1:], values[:, :-1, 1:], values[:, 1:, :-1]
    change = np.abs(corners[0] - corners[1]) + np.abs(corners[0] - corners[2])
    tissue = np.minimum.reduce(corners) > _OPEN_AIR_HU
    ranked = [np.sort(layer[inside]) for layer, inside in zip(change, tissue, strict=True)]
    return np.array([row[int(len(row) * _SMOOTHER_PART)] if len(row) >= _LEAST_SAMPLES else 0 for row in ranked])


def clear_of_streaks(hu: Volume) -> Volume:
    """A mask of the slices that streaks have spared: at least the smoothest quarter, which sets the standard."""
    scores = roughness(hu)
    clear = scores <= max(_ROUGH_HU, _ROUGH_RATIO * np.quantile(scores, 0.25))
    return hu.holding(np.broadcast_to(clear[:, None, None].view(np.uint8), hu.grid.shape))


def mend_streaks(hu: Volume) -> np.ndarray:
    """Interpolate, in place, the slices that are far rougher than the rest. Returns the numbers of the ruined ones.

    Most scans with fillings have a few slices that gain from this, but in which the gland can still be seen.
    """
    values, scores = hu.array.astype(np.float32), roughness(hu)
    rough = np.flatnonzero(scores > max(_ROUGH_HU, _ROUGH_RATIO * np.median(scores)))
    clean = np.setdiff1d(np.arange(len(values)), rough)
    for number in rough:
        below, above = clean[np.clip(np.searchsorted(clean, number) + np.array([-1, 0]), 0, len(clean) - 1)]
        share = (number - below) / (above - below) if above > below else 0
        pair = np.clip(values[[below, above]], SKIN_HU, -SKIN_HU)
        weights = np.array([1 - share, share])[:, None, None] * np.where(pair > SKIN_HU / 2, 1, _AIR_WEIGHT)
        mended = (weights * pair).sum(axis=0) / weights.sum(axis=0)
        body = (values[number] > SKIN_HU) | (pair > SKIN_HU).all(axis=0)
        hu.array[number][body] = mended[body]
    return rough[scores[rough] > _RUINED_HU]
