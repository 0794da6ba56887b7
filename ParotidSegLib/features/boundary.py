"""The multi-scale probability of boundary (Arbelaez et al. 2011), slice by slice."""

import numpy as np
from scipy import ndimage

from .histograms import intensity_bins
from .patches import Block, Shape, box_offsets, shifted

TEXTONS = 64
"""The paper's number."""
ORIENTATIONS = np.radians([22.5, 67.5, 112.5, 157.5])
"""Normals of the diameters that halve a disc. No pixel lies on one of these diameters. More cost time."""
_DISCS = ((1.5, 1), (2.3, 1), (2.3, 2))
"""The radius of each scale's disc in samples, and the distance between its samples. Time grows as radius ** 4."""
_TEXTON_SAMPLES = 1500
_TEXTON_ROUNDS = 4
"""A short k-means on a sample, because it runs on every region. More of either gives steadier textons."""
_SURROUND = 1.6
"""The ratio of widths at which a difference of Gaussians is close to a Laplacian of Gaussian."""


def filter_bank(image: np.ndarray, sigma: float) -> np.ndarray:
    """17 responses: odd and even Gaussian derivatives in eight directions, and one centre-surround."""

    def derivative(order: tuple[int, int], width: float = sigma) -> np.ndarray:
        return ndimage.gaussian_filter(image, width, order, mode="nearest", truncate=3, axes=(1, 2))

    basis = [derivative(order) * sigma ** sum(order) for order in ((0, 1), (1, 0), (0, 2), (1, 1), (2, 0))]
    angles = np.arange(8) * np.pi / 8
    cos, sin = np.cos(angles), np.sin(angles)
    steering = np.zeros((17, 6), np.float32)
    steering[:8, :2], steering[8:16, 2:5], steering[16, 5] = np.c_[cos, sin], np.c_[cos**2, 2 * cos * sin, sin**2], 1
    return np.tensordot(steering, [*basis, derivative((0, 0)) - derivative((0, 0), _SURROUND * sigma)], 1)


def textons(image: np.ndarray, sigma: float) -> np.ndarray:
    """Each voxel's k-means class among the image's own filter responses."""
    responses = filter_bank(image, sigma).reshape(17, -1).T
    samples = responses[np.random.default_rng(0).integers(len(responses), size=_TEXTON_SAMPLES)]
    centres = samples[:TEXTONS]

    def nearest(rows: np.ndarray) -> np.ndarray:
        scores = rows @ centres.T
        scores -= (centres**2).sum(axis=1) / 2
        return scores.argmax(axis=1)

    for _ in range(_TEXTON_ROUNDS):
        members = np.eye(TEXTONS, dtype=np.float32)[nearest(samples)].T
        centres = (members @ samples + centres) / (members.sum(axis=1, keepdims=True) + 1)
    classes = np.concatenate([nearest(rows) for rows in np.array_split(responses, len(image))])
    return classes.astype(np.uint8).reshape(image.shape)


def disc_offsets(radius: float) -> np.ndarray:
    offsets = box_offsets((1, 2 * int(radius) + 1, 2 * int(radius) + 1))
    return offsets[(np.linalg.norm(offsets, axis=1) <= radius) & offsets.any(axis=1)]


def half_disc_gradients(labels: np.ndarray, disc: np.ndarray) -> np.ndarray:
    """For each orientation, the chi-squared distance between the label histograms of the disc's halves.

    A disc has fewer samples than a histogram has bins, so the sum runs over samples: each adds its share of its bin.
    """
    signs = np.sign(np.c_[np.sin(ORIENTATIONS), np.cos(ORIENTATIONS)] @ disc[:, 1:].T).astype(np.int8)
    samples = shifted(labels, disc)
    distances = np.zeros((len(signs), *labels.shape), np.float32)
    for sample in samples:
        same = (samples == sample).view(np.int8)
        difference = np.stack([same[row > 0].sum(0, dtype=np.int8) for row in signs]) * np.int8(2)
        count = same.sum(0, dtype=np.int8)
        distances += np.square((difference - count) / count.astype(np.float32))
    return distances / len(disc)


def probability_of_boundary(image: np.ndarray, patch: Shape) -> Block:
    """The mean of the intensity and texton gradients over three scales, at the strongest orientation."""
    step = max(1, patch[2] // 4)  # the discs grow with the patch, at no more cost
    coarse = ndimage.uniform_filter(image, (1, step, step))[:, ::step, ::step]
    gradients = [
        half_disc_gradients(labels, disc_offsets(radius) * spread)
        for labels in (intensity_bins(coarse), textons(coarse, 1))
        for radius, spread in _DISCS
    ]
    strongest = np.mean(gradients, axis=0).max(axis=0).repeat(step, axis=1).repeat(step, axis=2)
    return Block.around(strongest[:, : image.shape[1], : image.shape[2]], patch)
