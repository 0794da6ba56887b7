"""Descriptor-based non-local means (Wachinger et al.)."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from ...alignment.region import Region
from ...features import WINDOW_HU
from ...features.patches import CENTRE, Shape, box_offsets, gather
from ...progress import Progress
from ...settings import Settings
from .. import Arrays, Estimate, Predictor, nested, part
from ..descriptor import Blocks, Projection, descriptor_width, feature_and_location_blocks
from ..layout import Layout
from ..search import ApproximateSearch, BoundedSearch, Search, cell_centres, full_search
from ..space import Example, Space, every_second
from .votes import neighbour_weights, vote

_CUT = 0.42
"""Votes are blurred, so the paper's 0.5 loses the gland's thin parts. Lower takes in more of its surroundings."""
_DIMENSIONS = 48
"""The principal components that the approximate search compares. More are more exact, slower and larger."""
_MOST_PATCHES = 300_000
"""Bounds the model's size and the search's time. Beyond it, more cases add variety but no patches."""
_TILE_VOXELS, _LEAST_TILE_MM = 3, 7
"""Speed only: larger tiles make fewer matrix products, but compare more rows that lie beyond the radius."""


def patch_shape(space: Space, settings: Settings) -> Shape:
    """The odd numbers of voxels that cover the patch: 5 x 9 x 9 on the paper's grid.

    A size that lies between two odd numbers takes the larger once it exceeds the smaller by about half a voxel.
    """
    sizes_mm = np.array([settings.patch_depth_mm, settings.patch_mm, settings.patch_mm])
    return tuple(int(2 * radius + 1) for radius in np.round(sizes_mm / space.grid.spacing_mm / 2 - 0.26))


def _blocks(hu: np.ndarray, voxels: np.ndarray, space: Space, settings: Settings) -> Blocks:
    patch = patch_shape(space, settings)
    intensity = [(1.0, gather(np.clip(hu, *WINDOW_HU), voxels, box_offsets(patch)))] if settings.patch else []
    return intensity + feature_and_location_blocks(hu, voxels, patch, space, settings)


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    random = np.random.default_rng(0)
    count = min(len(space.voxels) // 2, _MOST_PATCHES // len(examples))  # the paper keeps every second patch
    approximate = settings.search == "approximate"
    images = [space.hu(example.region) for example in examples]
    projection = Projection.fitting(images, _blocks, space, settings, _DIMENSIONS if approximate else None)
    labels = np.stack([example.gland(space.grid) > 0.5 for example in examples]).astype(np.uint8)
    descriptors, sources = [], []
    for number, hu in enumerate(images):
        progress(0.9 * number / len(images), "Describing the atlas's patches")
        voxels = space.sampled_voxels(count, random)
        descriptors.append(projection(_blocks(hu, voxels, space, settings)).astype(np.float16))
        sources.append(np.ravel_multi_index((number, *voxels.T), labels.shape))
    rows = np.vstack(descriptors)
    arrays = {"cut": np.array(_CUT), "labels": labels, "descriptors": rows, "sources": np.concatenate(sources)}
    return arrays | nested("projection", asdict(projection)) | ({"cells": cell_centres(rows)} if approximate else {})


def layout(space: Space, settings: Settings) -> Layout:
    return {
        "cut": (),
        "labels": ("glands", *space.grid.shape),
        "descriptors": ("patches", "dimensions"),
        "sources": ("patches",),
        "projection/mean": (width := descriptor_width(_blocks, space, settings),),
        "projection/matrix": (width, "dimensions"),
        **({"cells": ("cells", "dimensions")} if settings.search == "approximate" else {}),
    }


def bounded_search(
    rows: np.ndarray, row_voxels: np.ndarray, query_voxels: np.ndarray, space: Space, settings: Settings
) -> Search:
    """A radius in voxels, as in the paper, reaches further across thick slices than within them."""
    if settings.radius_voxels:
        return BoundedSearch(rows, row_voxels, query_voxels, settings.radius_voxels, _TILE_VOXELS)
    row_mm, query_mm = space.positions_mm(row_voxels), space.positions_mm(query_voxels)
    tile_mm = max(settings.radius_mm, _LEAST_TILE_MM)
    return BoundedSearch(rows, row_mm, query_mm, settings.radius_mm, tile_mm)


def predictor(arrays: Arrays, space: Space, settings: Settings) -> Predictor:
    projection = Projection(**part("projection", arrays))
    rows, labels, sources = arrays["descriptors"].astype(np.float32), arrays["labels"], arrays["sources"]
    offsets = box_offsets(patch_shape(space, settings)) if settings.vote == "multi-point" else CENTRE
    voxels = every_second(space.voxels) if len(offsets) > 1 else space.voxels
    if settings.search == "bounded":
        row_voxels = np.column_stack(np.unravel_index(sources, labels.shape)[1:])
        search = bounded_search(rows, row_voxels, voxels, space, settings)
    elif settings.search == "full":
        search = partial(full_search, rows)
    else:
        search = ApproximateSearch(rows, arrays["cells"])

    def predict(region: Region) -> Estimate:
        blocks = _blocks(space.hu(region), voxels, space, settings)
        distances, found = search(projection(blocks), settings.neighbours)
        weights = neighbour_weights(distances, found, sum(weight for weight, _ in blocks))
        votes = vote(labels, sources[found], weights, voxels, offsets)
        return Estimate(votes, votes)

    return predict
