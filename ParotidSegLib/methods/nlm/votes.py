"""Wachinger's label propagation (equations 2, 3 and 6)."""

import numpy as np

from ...features.patches import overlap_mean


def neighbour_weights(squared_distances: np.ndarray, found: np.ndarray, total_weight: float) -> np.ndarray:
    """Equation 6, where `total_weight` is 1 + f + l."""
    return np.where(found >= 0, np.exp(-squared_distances.astype(float) / (2 * total_weight)), 0)


def vote(
    labels: np.ndarray, sources: np.ndarray, weights: np.ndarray, voxels: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Equation 3 for the patch `offsets`, which is equation 2 when they hold only the centre.

    `labels` is the atlas (case, z, y, x). For each of `voxels`, `sources` holds its neighbours as flat indices into it.
    """
    reach = np.abs(offsets).max(axis=0)
    padded = np.pad(labels, [(0, 0), *np.c_[reach, reach]])
    case, *position = np.unravel_index(sources, labels.shape)
    corners = np.ravel_multi_index((case, *position), padded.shape)
    steps = np.ravel_multi_index(tuple((offsets + reach).T), padded.shape[1:])
    totals = weights.sum(axis=1, keepdims=True)
    shares = (weights / np.maximum(totals, 1e-300)).astype(np.float32)
    patches = np.zeros((len(voxels), len(offsets)), np.float32)
    for rank in range(sources.shape[1]):
        patches += shares[:, rank, None] * padded.take(corners[:, rank, None] + steps)
    return overlap_mean(patches, totals, voxels, offsets, labels.shape[1:])
