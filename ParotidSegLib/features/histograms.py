"""Features made from histograms over the patch: entropy, oriented gradients and local binary patterns."""

import numpy as np

from .patches import CENTRE, Block, Shape, shifted

WINDOW_HU = (-100, 150)
"""From fat to enhanced vessels. In a wider window, air and bone would outweigh the soft tissues' contrast."""
_INTENSITY_BINS = 8
"""About 31 HU each. Narrower bins would count noise, and a small patch could not fill them."""
_RING = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])
PATTERN_CLASSES = 10
"""0 to 8 brighter neighbours in one run, and all other rings."""


def intensity_bins(image: np.ndarray) -> np.ndarray:
    low, high = WINDOW_HU
    return np.clip((image - low) * (_INTENSITY_BINS / (high - low)), 0, _INTENSITY_BINS - 1).astype(np.uint8)


def _histograms(labels: np.ndarray, bins: int, patch: Shape, weights: np.ndarray | None = None) -> np.ndarray:
    """Each bin's count, or sum of weights, over the patch around every voxel."""
    padding = [(size // 2, size // 2) for size in patch]
    members = np.pad(labels, padding, mode="edge") == np.arange(bins, dtype=np.uint8)[:, None, None, None]
    if weights is None:
        counts = members.astype(np.min_scalar_type(np.prod(patch)))
    else:
        counts = members * np.pad(weights, padding, mode="edge")
    for axis, size in enumerate(patch, start=1):
        windows = np.lib.stride_tricks.sliding_window_view(counts, size, axis=axis)
        counts = windows[..., 0].copy()
        for step in range(1, size):
            counts += windows[..., step]
    return counts


def entropy(image: np.ndarray, patch: Shape) -> Block:
    """The Shannon entropy, in bits, of each patch's intensities."""
    shares = np.arange(1, np.prod(patch) + 1) / np.prod(patch)
    bits = np.r_[0, -shares * np.log2(shares)].astype(np.float32)
    return Block.around(bits.take(_histograms(intensity_bins(image), _INTENSITY_BINS, patch)).sum(axis=0), patch)


def oriented_gradients(image: np.ndarray, patch: Shape) -> Block:
    """Gradient magnitude summed by octant. Bits 2, 1 and 0 of a channel's number mean falling in z, y and x."""
    z, y, x = np.gradient(image)
    octants = (4 * (z < 0) + 2 * (y < 0) + (x < 0)).astype(np.uint8)
    return Block(_histograms(octants, 8, patch, np.sqrt(z**2 + y**2 + x**2)), CENTRE)


def _pattern_histograms(image: np.ndarray, patch: Shape, normal: int) -> np.ndarray:
    """Rotation-invariant uniform patterns: the number of neighbours at least as bright, or 9 for broken rings."""
    ring = shifted(image, np.insert(_RING, normal, 0, axis=1)) >= image
    changes = (ring != np.roll(ring, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    classes = np.where(changes <= 2, ring.sum(axis=0, dtype=np.uint8), np.uint8(PATTERN_CLASSES - 1))
    return _histograms(classes, PATTERN_CLASSES, patch)


def binary_patterns(image: np.ndarray, patch: Shape) -> Block:
    return Block(_pattern_histograms(image, patch, 0), CENTRE)


def binary_patterns_on_three_planes(image: np.ndarray, patch: Shape) -> Block:
    """LBP-TOP: the axial, coronal and sagittal histograms in turn."""
    return Block(np.concatenate([_pattern_histograms(image, patch, normal) for normal in range(3)]), CENTRE)
