"""The average head that scans are fitted to.

Template space has its origin midway between the glands. The side template shows the left side; a right side is
fitted through a mirror, so that every later step sees only left glands.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ..volume import Grid, Volume
from .affine import Target

TEMPLATE_FILE = Path(__file__).parents[1] / "data" / "template.npz"
SAMPLE_FILE = TEMPLATE_FILE.with_name("sample.nrrd")
HEAD_GRID = Grid.spanning((-92, -100, -44), (92, 76, 36), (4, 4, 4))
"""The levels that a scan of the glands covers. A taller template would hold the pose better, where it is scanned."""
SIDE_GRID = Grid.spanning((24, -40, -48), (92, 32, 32), (4, 4, 4))
"""The gland and the bone around it. A smaller box follows the gland more closely, with less to hold on to."""
REGION_MM = (9, -51, -63), (99, 45, 48)
"""The corners of the box in which a gland is looked for. A larger one costs time in every later step."""
REGION_GRID = Grid.spanning(*REGION_MM, (3, 3, 3))
"""Model files hold their templates on these three grids, so none can change within a format."""
GLAND_CENTRE = np.array([58.0, 0, 0])
"""Where the left gland lies in the template, in mm."""
MIRROR = np.diag([-1.0, 1, 1, 1])


@dataclass(frozen=True, eq=False)
class Template:
    """Mean `tissue_map` values of the head and of one side, and how often a voxel of `REGION_GRID` is gland."""

    head: np.ndarray
    side: np.ndarray
    gland: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        return {"head": self.head, "side": self.side, "gland": self.gland}

    @cached_property
    def coarse_head(self) -> Volume:
        """Blurred by one voxel, so that it matches from further away."""
        return Volume(self.head, HEAD_GRID).blurred(4)

    # From coarse to fine, each fit starts nearer to its goal. So it takes more samples, which cost time, and is
    # stiffer, which follows odd anatomy less but keeps a tumour or metal from bending it.
    @cached_property
    def coarse_head_target(self) -> Target:
        return Target(self.coarse_head, samples=1800, stiffness=0.1)

    @cached_property
    def head_target(self) -> Target:
        return Target(Volume(self.head, HEAD_GRID), samples=6000, stiffness=0.2)

    @cached_property
    def side_target(self) -> Target:
        return Target(Volume(self.side, SIDE_GRID), samples=self.side.size, stiffness=0.4)


@cache
def shipped_template() -> Template:
    with np.load(TEMPLATE_FILE) as arrays:
        return Template(**{name: array.astype(np.float32) for name, array in arrays.items()})
