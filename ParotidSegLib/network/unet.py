"""Running the U-Net from plain arrays. Maps are (z, y, x, channel).

A layer is one matrix, with a row for each (z, y, x, channel) of its window and a last row of biases.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .design import LEVELS

# Winograd's F(4, 3), after Lavin and Gray (2016): from 6 slices, 6 products give the 4 results that take 12 directly.
# It evaluates polynomials at these points and at infinity.
_POINTS = np.array([0, 1, -1, 2, -2])
_TILE = 4


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OF_KERNEL, _TO_RESULTS = _evaluation(3).astype(np.float32), _evaluation(_TILE).T.astype(np.float32)
_OF_SLICES = np.linalg.inv(_evaluation(_TILE + 2)).T.astype(np.float32)


def logits(layers: Mapping[str, np.ndarray], maps: np.ndarray) -> np.ndarray:
    skips = []
    for level, (_, count) in enumerate(LEVELS):
        for n in range(count):
            maps = (_halved if level and not n else _convolved)(maps, layers[f"down{level}_{n}"])
        skips.append(maps)
    for level, (_, count) in reversed(list(enumerate(LEVELS[:-1]))):
        coarse, maps = _mixed(maps, layers[f"narrow{level}"]), skips[level]
        blocks = maps.reshape(len(coarse), 2, coarse.shape[1], 2, *maps.shape[2:])
        blocks += coarse.repeat(2, axis=2)[:, None, :, None]
        for n in range(count):
            maps = _convolved(maps, layers[f"up{level}_{n}"])
    return _mixed(maps, layers["head"])


def _mixed(maps: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """A convolution of 1 x 1 x 1."""
    return (maps.reshape(-1, maps.shape[-1]) @ layer[:-1] + layer[-1]).reshape(*maps.shape[:-1], -1)


def _padded(maps: np.ndarray, depth: int) -> np.ndarray:
    """With zeros beyond the edge, and below it up to `depth` slices."""
    slices, rows, columns, channels = maps.shape
    padded = np.zeros((depth + 2, rows + 2, columns + 2, channels), np.float32)
    padded[1 : slices + 1, 1:-1, 1:-1] = maps
    return padded


def _halved(maps: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """A rectified convolution of 3 x 3 x 3 at every second voxel."""
    windows = sliding_window_view(_padded(maps, len(maps)), (3, 3, 3), axis=(0, 1, 2))[::2, ::2, ::2]
    planes = [_mixed(plane.reshape(*plane.shape[:2], -1), layer) for plane in np.moveaxis(windows, 3, -1)]
    return np.maximum(planes, 0)


def _convolved(maps: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """A rectified convolution of 3 x 3 x 3, a tile of slices at a time, which also stays in the processor's cache."""
    depth, height, width, _ = maps.shape
    result = np.empty((-(-depth // _TILE) * _TILE, height, width, layer.shape[1]), np.float32)
    padded = _padded(maps, len(result))
    kernels = (_OF_KERNEL @ layer[:-1].reshape(3, -1)).reshape(_TILE + 2, -1, layer.shape[1])
    planes = np.empty_like(padded[: _TILE + 2])
    windows = np.moveaxis(sliding_window_view(planes, (3, 3), axis=(1, 2)), 3, -1)
    products = np.empty((len(planes), height * width, layer.shape[1]), np.float32)
    for z in range(0, depth, _TILE):
        np.matmul(_OF_SLICES, padded[z : z + len(planes)].reshape(len(planes), -1), out=planes.reshape(len(planes), -1))
        for window, kernel, product in zip(windows, kernels, products, strict=True):
            np.matmul(window.reshape(len(product), -1), kernel, out=product)
        products[1] += layer[-1]  # The value at the point 1 enters every result once.
        np.maximum(_TO_RESULTS @ products.reshape(len(planes), -1), 0, out=result[z : z + _TILE].reshape(_TILE, -1))
    return result[:depth]
