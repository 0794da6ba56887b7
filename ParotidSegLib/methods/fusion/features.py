"""What the two stages of the fusion method see.

Stored models were trained on these exact numbers, so none can change within a model format. Divisors and subtracted
constants only bring an input to about -1..1, where a perceptron learns fastest.
"""

import numpy as np
from scipy import ndimage

from ...features import WINDOW_HU
from ...features.histograms import entropy
from ...features.patches import CENTRE, NEIGHBOURS, box_offsets, gather, overlap_mean
from ...settings import Settings
from ..descriptor import Blocks, feature_and_location_blocks
from ..space import CONTRAST_HU, Space, every_second, gland_tissue

LABEL_PATCH = box_offsets((5, 5, 5))
"""Wide enough that a quarter of the voxels can vote for all. A wider one blurs the votes and enlarges the model."""
_VOTE_KERNEL = np.exp(-(LABEL_PATCH**2).sum(axis=1) / 3).astype(np.float32)
"""A sigma of 1.2 voxels. Narrower gives sharper votes, each from fewer patches."""
_CROSS = NEIGHBOURS[np.abs(NEIGHBOURS).sum(axis=1) <= 1]
_DOUBTFUL = 0.02
"""The second stage adds no gland far from votes above this. Lower lets it mend more, in more time."""
_PLAIN_HU = (-200, 300)
"""Wide enough to tell air from fat and bone from vessels. Wider leaves the soft tissues less of the range."""
_FIRST_LIKENESS_HU = 22
"""How far HU may differ from the gland's and still be like it. Wider bears more noise, but takes in muscle or fat."""
_SURROUNDINGS_MM, _DETAIL_HU = 6, 30
"""Detail is what differs from so wide a mean, up to about so many HU. Smaller values show finer edges, and noise."""
_NEAR_MM, _FAR_MM = 2.4, 4
"""The blurs of views that are read at every second and fourth voxel. Less would miss what lies between."""


def _channels(hu: np.ndarray, median: float, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """HU relative to the gland's own, likeness to the gland's own, and plain HU from air to bone."""
    difference = hu - median
    return np.tanh(difference / CONTRAST_HU), np.exp(-0.5 * (difference / width) ** 2), np.clip(hu, *_PLAIN_HU) / 120


def _detail(hu: np.ndarray, space: Space) -> np.ndarray:
    """HU relative to the surroundings."""
    window = np.clip(hu, *WINDOW_HU)
    return np.tanh((window - space.smoothed(window, _SURROUNDINGS_MM)) / _DETAIL_HU)


def descriptor_blocks(hu: np.ndarray, voxels: np.ndarray, space: Space, settings: Settings) -> Blocks:
    """Wachinger's descriptor, with six views of the neighbourhood in place of its one patch.

    Each view has a weight, an image and a step in voxels. More weight on the views trusts the position less.
    """
    relative, likeness, plain = _channels(hu, gland_tissue(hu, space.mean_shape)[0], _FIRST_LIKENESS_HU)
    views = (
        (0.2, relative, 1),
        (0.3, likeness, 1),
        (0.2, plain, 1),
        (0.3, _detail(hu, space), 1),
        (0.2, space.smoothed(likeness, _NEAR_MM), 2),
        (0.2, space.smoothed(plain, _NEAR_MM), 2),
    )
    blocks = [(weight, gather(image, voxels, NEIGHBOURS * step)) for weight, image, step in views]
    return blocks + feature_and_location_blocks(hu, voxels, (3, 3, 3), space, settings)


def vote_map(patches: np.ndarray, space: Space) -> np.ndarray:
    """Multi-point votes, in which the middle of a label patch counts most."""
    return overlap_mean(patches, _VOTE_KERNEL, space.sparse_voxels, LABEL_PATCH, space.grid.shape)


def guide_columns(guide: np.ndarray, voxels: np.ndarray, space: Space) -> np.ndarray:
    """The network's map as the second stage sees it: closely, because it is the best evidence of the edge."""
    near, far = gather(_odds(guide), voxels, NEIGHBOURS), gather(2 * space.smoothed(guide, 3), voxels, 3 * _CROSS)
    return np.hstack([near, far], dtype=np.float32)


def _odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + _DOUBTFUL) / (1 + _DOUBTFUL - probability)) / 2


def doubtful_voxels(votes: np.ndarray) -> np.ndarray:
    """Those that the second stage looks at. Every second one is enough, because it labels their neighbours too."""
    return every_second(np.argwhere(votes > _DOUBTFUL))


def context_rows(hu: np.ndarray, votes: np.ndarray, voxels: np.ndarray, space: Space) -> np.ndarray:
    """The votes, the image and the position. The votes also give a second, better estimate of the gland's HU.

    The reach of the views, up to 4 voxels, was tuned by cross-validation in OpenKBP: widening it gave 0.004 of Dice.
    """
    median, spread = gland_tissue(hu, votes)
    # Likeness widens with the gland's own spread, from a floor that keeps a smooth scan from making it too strict.
    relative, likeness, plain = _channels(hu, median, 12 + 0.6 * max(spread, 8))
    views = (
        (_odds(votes), _CROSS),
        (2 * space.smoothed(votes, 3), 3 * _CROSS),  # blurred to suit the step, like the views below
        (2 * space.mean_shape, CENTRE),
        (relative, NEIGHBOURS),
        (likeness, NEIGHBOURS),
        (plain, NEIGHBOURS),
        (space.smoothed(relative, _NEAR_MM), 2 * _CROSS),
        (space.smoothed(likeness, _NEAR_MM), 2 * NEIGHBOURS),
        (space.smoothed(plain, _NEAR_MM), 2 * NEIGHBOURS),
        (space.smoothed(likeness, _FAR_MM), 4 * NEIGHBOURS),
        (space.smoothed(plain, _FAR_MM), 4 * NEIGHBOURS),
        (_detail(hu, space), NEIGHBOURS),
        (entropy(np.clip(hu, *WINDOW_HU), (3, 3, 3)).maps[0] - 1.3, NEIGHBOURS),
    )
    positions_mm = space.positions_mm(voxels)
    centre_mm = space.positions_mm(np.array(ndimage.center_of_mass(votes + 1e-9)))
    columns = [gather(image, voxels, offsets) for image, offsets in views]
    return np.hstack([*columns, positions_mm / 12, (positions_mm - centre_mm) / 12], dtype=np.float32)
