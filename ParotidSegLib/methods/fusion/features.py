"""What the two stages of the fusion method see."""

import numpy as np
from scipy import ndimage

from ...features import WINDOW_HU
from ...features.histograms import entropy
from ...features.patches import CENTRE, NEIGHBOURS, box_offsets, gather, overlap_mean
from ...settings import Settings
from ..descriptor import Blocks, feature_and_location_blocks
from ..space import Space, every_second, gland_tissue

LABEL_PATCH = box_offsets((5, 5, 5))
_VOTE_KERNEL = np.exp(-(LABEL_PATCH**2).sum(axis=1) / 3).astype(np.float32)
_CROSS = NEIGHBOURS[np.abs(NEIGHBOURS).sum(axis=1) <= 1]
_DOUBTFUL = 0.02


def _channels(hu: np.ndarray, median: float, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """HU relative to the gland's own, likeness to the gland's own, and plain HU from air to bone."""
    return np.tanh((hu - median) / 60), np.exp(-0.5 * ((hu - median) / width) ** 2), np.clip(hu, -200, 300) / 120


def _detail(hu: np.ndarray, space: Space) -> np.ndarray:
    """HU relative to the surroundings."""
    window = np.clip(hu, *WINDOW_HU)
    return np.tanh((window - space.smoothed(window, 6)) / 30)


def descriptor_blocks(hu: np.ndarray, voxels: np.ndarray, space: Space, settings: Settings) -> Blocks:
    """Wachinger's descriptor, with six views of the neighbourhood in place of its one patch."""
    relative, likeness, plain = _channels(hu, gland_tissue(hu, space.mean_shape)[0], 22)
    views = (
        (0.2, relative, 1),
        (0.3, likeness, 1),
        (0.2, plain, 1),
        (0.3, _detail(hu, space), 1),
        (0.2, space.smoothed(likeness, 2.4), 2),
        (0.2, space.smoothed(plain, 2.4), 2),
    )
    blocks = [(weight, gather(image, voxels, NEIGHBOURS * step)) for weight, image, step in views]
    return blocks + feature_and_location_blocks(hu, voxels, (3, 3, 3), space, settings)


def vote_map(patches: np.ndarray, space: Space) -> np.ndarray:
    """Multi-point votes, in which the middle of a label patch counts most."""
    return overlap_mean(patches, _VOTE_KERNEL, space.sparse_voxels, LABEL_PATCH, space.grid.shape)


def doubtful_voxels(votes: np.ndarray) -> np.ndarray:
    """Those that the second stage looks at. Every second one is enough, because it labels their neighbours too."""
    return every_second(np.argwhere(votes > _DOUBTFUL))


def context_rows(hu: np.ndarray, votes: np.ndarray, voxels: np.ndarray, space: Space) -> np.ndarray:
    """The votes, the image and the position. The votes also give a second, better estimate of the gland's HU."""
    median, spread = gland_tissue(hu, votes)
    relative, likeness, plain = _channels(hu, median, 12 + 0.6 * max(spread, 8))
    views = (
        (np.log((votes + _DOUBTFUL) / (1 + _DOUBTFUL - votes)) / 2, _CROSS),
        (2 * space.smoothed(votes, 3), 3 * _CROSS),
        (2 * space.mean_shape, CENTRE),
        (relative, NEIGHBOURS),
        (likeness, NEIGHBOURS),
        (plain, NEIGHBOURS),
        (space.smoothed(relative, 2.4), 2 * _CROSS),
        (space.smoothed(likeness, 2.4), 2 * NEIGHBOURS),
        (space.smoothed(plain, 2.4), 2 * NEIGHBOURS),
        (space.smoothed(likeness, 4), 4 * NEIGHBOURS),
        (space.smoothed(plain, 4), 4 * NEIGHBOURS),
        (_detail(hu, space), NEIGHBOURS),
        (entropy(np.clip(hu, *WINDOW_HU), (3, 3, 3)).maps[0] - 1.3, NEIGHBOURS),
    )
    positions_mm = space.positions_mm(voxels)
    centre_mm = space.positions_mm(np.array(ndimage.center_of_mass(votes + 1e-9)))
    columns = [gather(image, voxels, offsets) for image, offsets in views]
    return np.hstack([*columns, positions_mm / 12, (positions_mm - centre_mm) / 12], dtype=np.float32)
