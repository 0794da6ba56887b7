"""Wachinger's descriptor (equation 5): blocks of numbers, scaled so that each counts as much as its weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..features import FEATURES, WINDOW_HU
from ..features.patches import Shape
from ..settings import Settings
from ..threads import in_threads
from .search import principal_axes
from .space import Space

Blocks = list[tuple[float, np.ndarray]]
"""The weight of each block, and its values with one row a voxel."""
Describe = Callable[[np.ndarray, np.ndarray, Space, Settings], Blocks]
"""From HU on the working grid and chosen voxels to their blocks."""
_SAMPLED_GLANDS = 40
_SAMPLED_PATCHES = 20_000
"""Ample for the variances and axes of a few hundred columns. More costs training time."""


def feature_and_location_blocks(
    hu: np.ndarray, voxels: np.ndarray, patch: Shape, space: Space, settings: Settings
) -> Blocks:
    """Several features share the weight f equally."""
    window, names = np.clip(hu, *WINDOW_HU), settings.feature_names
    blocks = [(settings.feature_weight / len(names), FEATURES[name](window, patch).at(voxels)) for name in names]
    if settings.location_weight and (settings.location or settings.method != "nlm"):
        blocks.append((settings.location_weight, space.positions_mm(voxels)))
    return blocks


def joined(blocks: Blocks) -> np.ndarray:
    return np.hstack([values for _, values in blocks], dtype=np.float32)


def descriptor_width(describe: Describe, space: Space, settings: Settings) -> int:
    small = space.miniature()
    return joined(describe(small.mean_shape, small.voxels, small, settings)).shape[1]


@dataclass(frozen=True, eq=False)
class Projection:
    """From joined blocks to descriptors."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fitting(
        cls, images: Sequence[np.ndarray], describe: Describe, space: Space, settings: Settings, dimensions: int | None
    ) -> "Projection":
        """Scale each block by the square root of the factor in equation 5, which is what equation 6 assumes.

        The variances come from a sample of the atlas. With `dimensions`, keep only so many principal components.
        """
        random, images = np.random.default_rng(0), images[:: 1 + (len(images) - 1) // _SAMPLED_GLANDS]
        count = _SAMPLED_PATCHES // len(images)
        chosen = [(hu, space.sampled_voxels(count, random)) for hu in images]
        samples = in_threads(lambda pair: describe(*pair, space, settings), chosen)
        rows = np.vstack([joined(blocks) for blocks in samples])
        widths = [values.shape[1] for _, values in samples[0]]
        spreads = np.add.reduceat(rows.var(axis=0, dtype=float), np.cumsum([0, *widths[:-1]]))
        scale = np.repeat(np.sqrt([weight for weight, _ in samples[0]] / np.maximum(spreads, 1e-6)), widths)
        matrix = scale[:, None] * principal_axes(rows * scale, dimensions) if dimensions else np.diag(scale)
        return cls(rows.mean(axis=0), matrix.astype(np.float32))

    def __call__(self, blocks: Blocks) -> np.ndarray:
        rows = joined(blocks)
        rows -= self.mean
        return rows @ self.matrix
