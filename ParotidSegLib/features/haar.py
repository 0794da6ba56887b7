"""Haar-like features: differences between the means of adjacent boxes, from an integral image."""

import numpy as np

from .patches import CENTRE, Block, Shape, shifted


def haar(image: np.ndarray, patch: Shape) -> Block:
    """Nine channels for boxes half as large as the patch, then nine for boxes as large as it.

    They are an edge along z, y and x; a line along z, y and x; and a chequer in the yx, xz and zy planes.
    """
    margin = np.array(patch) // 2 + 1
    integral = np.pad(image, np.c_[margin, margin], mode="edge").cumsum(0, dtype=float).cumsum(1).cumsum(2)
    maps = []
    for radius in (np.array(patch) // 4, np.array(patch) // 2):
        means = _box_sums(integral, margin, radius) / np.prod(2 * radius + 1, dtype=np.float32)
        apart, beside = np.diag(2 * radius + 1), np.diag(radius + 1)
        first, second = np.roll(beside, -1, axis=0), np.roll(beside, -2, axis=0)
        maps += [
            shifted(means, beside) - shifted(means, -beside),
            2 * means - shifted(means, apart) - shifted(means, -apart),
            sum(a * b * shifted(means, a * first + b * second) for a in (-1, 1) for b in (-1, 1)),
        ]
    return Block(np.concatenate(maps), CENTRE)


def _box_sums(integral: np.ndarray, margin: np.ndarray, radius: np.ndarray) -> np.ndarray:
    sums = integral
    for axis, size in enumerate(integral.shape):
        centres = np.arange(margin[axis], size - margin[axis])
        sums = sums.take(centres + radius[axis], axis) - sums.take(centres - radius[axis] - 1, axis)
    return sums.astype(np.float32)
