"""Running the U-Net from plain arrays. Maps are (z, y, x, channel).

A layer is one matrix, with a row for each (z, y, x, channel) of its window and a last row of biases.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .design import LEVELS

_WINDOWS_AT_ONCE = 256
"""Enough for a fast matrix product, and few enough to stay in the processor's cache."""


def logits(layers: Mapping[str, np.ndarray], maps: np.ndarray) -> np.ndarray:
    skips = []
    for level, (_, count) in enumerate(LEVELS):
        for n in range(count):
            maps = _convolved(maps, layers[f"down{level}_{n}"], stride=2 if level and not n else 1)
        skips.append(maps)
    for level, (_, count) in reversed(list(enumerate(LEVELS[:-1]))):
        maps = skips[level] + _mixed(maps, layers[f"narrow{level}"]).repeat(2, 2).repeat(2, 1).repeat(2, 0)
        for n in range(count):
            maps = _convolved(maps, layers[f"up{level}_{n}"], stride=1)
    return _mixed(maps, layers["head"])


def _mixed(maps: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """A convolution of 1 x 1 x 1."""
    return (maps.reshape(-1, maps.shape[-1]) @ layer[:-1] + layer[-1]).reshape(*maps.shape[:-1], -1)


def _convolved(maps: np.ndarray, layer: np.ndarray, stride: int) -> np.ndarray:
    """A rectified convolution of 3 x 3 x 3, with zeros beyond the edge."""
    windows = sliding_window_view(np.pad(maps, [(1, 1)] * 3 + [(0, 0)]), (3, 3, 3), axis=(0, 1, 2))
    windows = np.moveaxis(windows[::stride, ::stride, ::stride], 3, -1)
    result = np.empty((*windows.shape[:3], layer.shape[1]), np.float32)
    depth = max(1, _WINDOWS_AT_ONCE // result[0, ..., 0].size)
    for z in range(0, len(result), depth):
        rows = windows[z : z + depth].reshape(-1, len(layer) - 1)
        np.matmul(rows, layer[:-1], out=result[z : z + depth].reshape(len(rows), -1))
    result += layer[-1]
    return np.maximum(result, 0, out=result)
