"""SciPy's blur and interpolation of finite 3D arrays, in single precision, where NumPy is several times faster.

A matrix maps an index of the result to one of the array. Beyond the edge lies `outside`, or else the nearest voxel.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import ndimage

_SPLINE_MARGIN = 12
"""SciPy's: so many voxels beyond the edge, a spline has forgotten it."""
_POINTS_AT_ONCE = 25_000
"""Enough that threads seldom wait for each other between calls, and few enough to stay in the cache."""
_CUBIC = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]], np.float32) / 6
"""The B-spline's four weights, as polynomials in the distance from the second voxel."""


def gaussian(array: np.ndarray, sigmas: np.ndarray, truncate: float) -> np.ndarray:
    blurs = (_blur(size, sigma, truncate) for size, sigma in zip(array.shape, sigmas.tolist(), strict=True))
    return _along_axes(array, *blurs)


def linear(array: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], outside: float | None) -> np.ndarray:
    level = np.float32(outside or 0)
    padded = np.pad(np.subtract(array, level, dtype=np.float32), (1, 2), "edge" if outside is None else "constant")
    if not is_parallel(matrix):
        return _interpolated(padded, 1, matrix, shape, 2, lambda past: np.stack([1 - past, past])) + level
    weights = []
    for count, step, start, size in zip(shape, matrix.diagonal(), matrix[:, 3], padded.shape, strict=False):
        places = np.clip(1 + start + step * np.arange(count), 0, size - 1)
        weights.append(np.maximum(1 - np.abs(places[:, None] - np.arange(size)), 0).astype(np.float32))
    return _along_axes(padded, *weights) + level


def cubic(array: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    def weights(past: np.ndarray) -> np.ndarray:
        return np.tensordot(_CUBIC, np.stack([np.ones_like(past), past, past * past, past * past * past]), 1)

    coefficients = _along_axes(array, *map(_spline_filter, array.shape))
    return _interpolated(coefficients, _SPLINE_MARGIN - 1, matrix, shape, 4, weights)


def is_parallel(matrix: np.ndarray) -> bool:
    return bool(np.abs(matrix[:3, :3] - np.diag(matrix.diagonal()[:3])).max() <= 1e-9)


def _interpolated(
    array: np.ndarray,
    shift: int,
    matrix: np.ndarray,
    shape: tuple[int, ...],
    width: int,
    weights: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Weighted sums over cubes of `width` voxels. `shift` leads from a point to its cube's first corner."""
    flat, steps = array.ravel(), np.array([array[0].size, array.shape[2], 1])
    offsets, last = np.argwhere(np.ones((width,) * 3)) @ steps, np.subtract(array.shape, width)[:, None]
    plane = matrix[:3, 1:3] @ np.indices(shape[1:]).reshape(2, -1) + matrix[:3, 3:] + shift
    result, depth = np.empty(shape, np.float32), max(1, _POINTS_AT_ONCE // plane.shape[1])
    for z in range(0, len(result), depth):
        slab = result[z : z + depth]
        points = plane[:, None] + matrix[:3, 0, None, None] * np.arange(z, z + len(slab))[:, None]
        points = np.clip(points.reshape(3, -1), 0, last.astype(float))
        corners = np.floor(points)
        starts, values = (steps @ corners).astype(np.intp), np.empty((len(offsets), slab.size), np.float32)
        for offset, row in zip(offsets.tolist(), values, strict=True):
            flat[offset:].take(starts, out=row, mode="wrap")  # All are in range, and this mode checks least.
        for along_axis in weights((points - corners).astype(np.float32)).swapaxes(0, 1):
            values = np.einsum("wrp,wp->rp", values.reshape(width, -1, slab.size), along_axis)
        slab[:] = values.reshape(slab.shape)
    return result


def _along_axes(array: np.ndarray, z: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Multiply each axis by its matrix."""
    planes = (z @ array.astype(np.float32, copy=False).reshape(len(array), -1)).reshape(-1, *array.shape[1:])
    return ((y @ planes).reshape(-1, array.shape[2]) @ x.T).reshape(len(z), len(y), len(x))


@lru_cache(64)
def _blur(size: int, sigma: float, truncate: float) -> np.ndarray:
    return ndimage.gaussian_filter(np.eye(size, dtype=np.float32), (sigma, 0), mode="nearest", truncate=truncate)


@lru_cache(64)
def _spline_filter(size: int) -> np.ndarray:
    padded = np.pad(np.eye(size), [(_SPLINE_MARGIN,) * 2, (0, 0)], "edge")
    weights = ndimage.spline_filter1d(padded, axis=0, output=np.float32, mode="nearest")
    return np.where(np.abs(weights) > 1e-12, weights, 0)  # Denormal numbers would slow some processors.
