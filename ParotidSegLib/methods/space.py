"""The working grid that a model's regions share, and the examples that it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..alignment.region import Region
from ..alignment.template import REGION_MM
from ..interpolation import gaussian
from ..settings import Settings
from ..threads import in_threads
from ..volume import Grid, Volume, bounding_box

_SLICE_MM = 2.5
"""The slice thickness of Wachinger's scans."""
_PIXEL_MM = (1.0, 2.5)
"""The papers' methods follow the atlas within these. Finer costs time; coarser leaves a patch too few voxels."""
_FUSION_MM = 2.5
"""Tuned by cross-validation in OpenKBP: 0.002 of Dice over 3 mm, and nothing more from finer grids."""
_SHAPE_BLUR_MM = 3.0
"""Lets the mean shape of a few cases stand for glands that it has not seen. More makes it vaguer."""
_DOMAIN_LEVEL = 0.012
"""Where the mean shape is lower, no gland is ever drawn. Lower reaches odd glands, but classifies more voxels."""
_CONTEXT_MM = 9
"""The image kept around those voxels for their patches. Beyond it the edge is repeated; more costs time."""
SOFT_TISSUE_HU = (-130, 150)
"""From fat to enhanced gland. Air, bone and metal beyond it would distort the gland's median and spread."""
_CORE_SHARE = 0.6
"""Of the highest probability. Higher is more surely gland, but leaves fewer voxels to measure."""
CONTRAST_HU = 60
"""The methods see tanh(HU relative to the gland / this). Lower shows fainter edges, but makes fat and air alike."""


@dataclass(frozen=True, eq=False)
class Example:
    """One contoured gland. Examples of one patient share a number."""

    patient: int
    region: Region
    mask: Volume

    def gland(self, grid: Grid) -> np.ndarray:
        """The share of each voxel of a grid in template space that is gland."""
        placed, share = self.region.placed(grid), np.zeros(grid.shape, np.float32)
        box = placed.box_around(self.mask.grid.corners(margin=1))
        share[box] = self.mask.resampled(placed[box], outside=0)
        return share


@dataclass(frozen=True, eq=False)
class Space:
    grid: Grid
    voxel_mm: np.ndarray
    """The atlas's typical (z, y, x) voxel size, to which finer scans are blurred."""
    mean_shape: np.ndarray

    @classmethod
    def fitting(cls, examples: Sequence[Example], settings: Settings) -> "Space":
        voxel_mm = np.median([example.region.hu.grid.spacing_mm for example in examples], axis=0)
        if settings.method == "fusion":
            spacing_mm = (settings.grid_mm or _FUSION_MM,) * 2 + (_FUSION_MM,)
        else:
            spacing_mm = (settings.grid_mm or np.clip(voxel_mm[1:].mean(), *_PIXEL_MM),) * 2 + (_SLICE_MM,)
        grid = Grid.spanning(*REGION_MM, spacing_mm)
        shape = Volume(np.mean(in_threads(lambda example: example.gland(grid), examples), axis=0), grid)
        shape = shape.blurred(_SHAPE_BLUR_MM)
        shape = shape[bounding_box(shape.array > _DOMAIN_LEVEL, np.ceil(_CONTEXT_MM / grid.spacing_mm).astype(int))]
        return cls(shape.grid, voxel_mm, shape.array.copy())

    def miniature(self) -> "Space":
        """A few voxels of the same size, on which counting a method's features costs next to nothing."""
        grid = Grid((2, 2, 2), self.grid.index_to_world)
        return Space(grid, self.voxel_mm, np.ones(grid.shape, np.float32))

    @cached_property
    def voxels(self) -> np.ndarray:
        """The indices of the voxels that are classified: wherever the atlas has gland, and a margin."""
        return np.argwhere(self.mean_shape > _DOMAIN_LEVEL)

    @cached_property
    def sparse_voxels(self) -> np.ndarray:
        """A quarter of the voxels, spread evenly: a body-centred lattice."""
        return self.voxels[(self.voxels % 2).sum(axis=1) % 3 == 0]

    def sampled_voxels(self, count: int, random: np.random.Generator) -> np.ndarray:
        return self.voxels[np.sort(random.permutation(len(self.voxels))[:count])]

    def positions_mm(self, voxels: np.ndarray) -> np.ndarray:
        """Offsets from the centre of the region."""
        return ((voxels - (np.array(self.grid.shape) - 1) / 2) * self.grid.spacing_mm).astype(np.float32)

    def hu(self, region: Region) -> np.ndarray:
        return region.sampled(self.grid, self.voxel_mm)

    def painted(self, values: np.ndarray) -> np.ndarray:
        """An image with a value for each of `voxels`."""
        image = np.zeros(self.grid.shape, np.float32)
        image[*self.voxels.T] = values
        return image

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        """The kernel ends at 2.5 sigmas, which saves time and loses 1% of its weight along each axis."""
        return gaussian(image, sigma_mm / self.grid.spacing_mm, truncate=2.5)


def every_second(voxels: np.ndarray) -> np.ndarray:
    """The voxels of one colour of a chequerboard."""
    return voxels[voxels.sum(axis=1) % 2 == 0]


def gland_tissue(hu: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
    """The median and the spread of the soft tissue in the likeliest part of the gland.

    The median runs from fat to enhanced muscle between patients, so the methods read HU relative to it.
    """
    core = hu[(probability >= _CORE_SHARE * probability.max()) & (hu > SOFT_TISSUE_HU[0]) & (hu < SOFT_TISSUE_HU[1])]
    if not core.size:
        return 0.0, 0.0
    median = float(np.median(core))
    return median, float(np.percentile(np.abs(core - median), 68))  # one sigma of a normal distribution
