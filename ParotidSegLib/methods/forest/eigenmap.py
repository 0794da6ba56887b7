"""Laplacian eigenmaps of patches (Fritscher's section 2.2), with Nystrom's extension to new patches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .. import nested
from ..layout import Layout
from ..search import ApproximateSearch, cell_centres, principal_axes

NEIGHBOURS = 50
COORDINATES = 20
"""Both are the paper's."""
_DIMENSIONS = 24
"""The principal components on which patches are compared. More are more exact, slower and larger."""
_PROBES = 4
"""Few, because every voxel is searched for each patch type, and a mean over 50 neighbours forgives a few misses."""
_FURTHEST_WIDTHS = 12
"""Larger squared distances count as this many kernel variances, which keeps an outlying patch in the graph."""


def _weights(distances: np.ndarray, found: np.ndarray, width: float, columns: int) -> sparse.csr_array:
    """Gaussian weights, one row for each query."""
    weights = (np.exp(-np.minimum(distances, _FURTHEST_WIDTHS * width) / (2 * width)) * (found >= 0)).astype(np.float32)
    starts = np.arange(0, found.size + 1, found.shape[1])
    return sparse.csr_array((weights.ravel(), np.maximum(found, 0).ravel(), starts), (len(found), columns))


def embed(weights: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of L v = lambda M v, smallest first and without the constant one."""
    from scipy.sparse.linalg import eigsh

    root = sparse.diags_array(weights.sum(axis=1) ** -0.5)
    start = np.random.default_rng(0).random(weights.shape[0])
    values, vectors = eigsh(root @ weights @ root, count + 1, which="LA", v0=start, tol=1e-4)
    return 1 - values[-2::-1], root @ vectors[:, -2::-1]


@dataclass(frozen=True, eq=False)
class Eigenmap:
    axes: np.ndarray
    """The principal axes along which patches are compared."""
    landmarks: np.ndarray
    cells: np.ndarray
    width: np.ndarray
    """The Gaussian kernel's variance: the median squared distance between neighbours."""
    extension: np.ndarray
    """The landmarks' coordinates, divided by 1 - lambda."""

    @classmethod
    def fitting(cls, patches: np.ndarray) -> "Eigenmap":
        axes = principal_axes(patches, _DIMENSIONS)
        # Clipping makes all patches of air alike, and a clique of copies would fall out of the graph.
        landmarks = np.unique(patches @ axes, axis=0)
        cells = cell_centres(landmarks)
        distances, found = ApproximateSearch(landmarks, cells, _PROBES)(landmarks, NEIGHBOURS)
        width = float(np.median(distances[found >= 0])) + 1e-6
        weights = _weights(distances, found, width, len(landmarks)).astype(float)
        values, vectors = embed(weights.maximum(weights.T), COORDINATES)
        return cls(axes, landmarks, cells, np.array(width), (vectors / vectors.std() / (1 - values)).astype(np.float32))

    @staticmethod
    def layout(name: str, patch_voxels: int) -> Layout:
        shapes: Layout = {
            "axes": (patch_voxels, _DIMENSIONS),
            "landmarks": (f"{name} landmarks", _DIMENSIONS),
            "cells": (f"{name} cells", _DIMENSIONS),
            "width": (),
            "extension": (f"{name} landmarks", COORDINATES),
        }
        return nested(name, shapes)

    @cached_property
    def _search(self) -> ApproximateSearch:
        return ApproximateSearch(self.landmarks, self.cells, _PROBES)

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        weights = _weights(*self._search(patches @ self.axes, NEIGHBOURS), float(self.width), len(self.landmarks))
        return weights @ self.extension / np.maximum(weights.sum(axis=1), 1e-9)[:, None]
