"""What the network sees and says, and its shape. Training and running both follow this file."""

from enum import IntEnum

import numpy as np

from ..volume import Grid

GRID = Grid.spanning((22, -56.75, -52.75), (99.5, 40.75, 44.75), (2.5, 2.5, 2.5))
"""In template space: every atlas gland, and the bolus beside it. Each side halves three times."""
VOXEL_MM = np.array([2.5, 4, 4])
"""The (z, y, x) voxels of the scans that it learned from, to which finer ones are blurred."""
LEVELS = ((16, 1), (32, 2), (64, 2), (96, 2))
"""The channels at each level, and its convolutions on the way down. A larger network was no better."""


class Output(IntEnum):
    GLAND = 0
    FOREIGN = 1
    """Bolus or a mask, outside the skin."""
    MASS = 2
    LOST = 3
    """Where gland would be, had the field of view not cut it off."""


def inputs(hu: np.ndarray) -> np.ndarray:
    """Three windows in a new last axis: from air to bone, soft tissue, and the step from fat to gland."""
    return np.stack([hu / 200, np.tanh(hu / 80), np.tanh((hu + 70) / 40)], axis=-1, dtype=np.float32)
