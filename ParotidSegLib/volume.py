"""An array with its geometry. World coordinates are DICOM's: millimetres towards left, posterior and superior."""

import warnings
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from . import interpolation

if TYPE_CHECKING:
    import SimpleITK as sitk

warnings.filterwarnings("ignore", "The behavior of affine_transform with a 1-D array")  # scipy 1.13, about 0.18

Box = tuple[slice, ...]
AIR_HU = -1000
"""Air, by the definition of the unit."""
SKIN_HU = -400
"""Denser voxels are body or equipment."""
BLUR_REACH = 3
"""The sigmas at which `Volume.blurred` ends its kernel."""
_WORTH_COPYING = 40
"""Voxels for each one that is sampled. For fewer samples, as of a whole scan, a copy in floats costs too much."""


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 matrix to points in the last axis."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def translation(offset: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def bounding_box(mask: np.ndarray, margin: int | np.ndarray = 0) -> Box:
    """The smallest box around a mask that is not empty, widened by `margin` voxels where there is room."""
    box, rest = [], mask
    for size, more in zip(mask.shape, np.broadcast_to(margin, mask.ndim).tolist(), strict=True):
        first, last = np.flatnonzero(rest.reshape(size, -1).max(axis=1))[[0, -1]].tolist()
        box.append(slice(max(first - more, 0), min(last + 1 + more, size)))
        rest = rest[first : last + 1].max(axis=0)
    return tuple(box)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The overlap of two boolean masks on one grid; 0 if both are empty."""
    return float(2 * (first & second).sum() / max(first.sum() + second.sum(), 1))


def largest_component(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    return labels == 1 + np.bincount(labels[mask])[1:].argmax() if count > 1 else mask


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxel centres. `index_to_world` maps an array index, in the array's own axis order, to (x, y, z)."""

    shape: tuple[int, ...]
    index_to_world: np.ndarray

    @classmethod
    def spanning(cls, low_mm: ArrayLike, high_mm: ArrayLike, spacing_mm: ArrayLike) -> "Grid":
        """The (z, y, x) grid centred in a box. All three arguments are in (x, y, z) order."""
        low, high, spacing = np.array([low_mm, high_mm, spacing_mm], float)
        steps = np.round((high - low) / spacing).astype(int)
        matrix = translation((low + high - steps * spacing) / 2)
        matrix[:3, :3] = np.diag(spacing)[:, ::-1]
        return cls(tuple(int(count) + 1 for count in steps[::-1]), matrix)

    @classmethod
    def of_image(cls, image: "sitk.Image | sitk.ImageFileReader") -> "Grid":
        """The grid of the image's array, whose axis order is the reverse of ITK's."""
        matrix = translation(np.array(image.GetOrigin()))
        matrix[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
        return cls(image.GetSize()[::-1], matrix)

    @property
    def spacing_mm(self) -> np.ndarray:
        """The voxel size along each array axis."""
        return np.linalg.norm(self.index_to_world[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.index_to_world))) / 1000

    def points(self, where: np.ndarray | None = None) -> np.ndarray:
        """World positions, one row a voxel, of the whole grid or of a mask on it."""
        return transform(self.index_to_world, np.argwhere(np.ones(self.shape, bool) if where is None else where))

    def corners(self, margin: float = 0) -> np.ndarray:
        """The outermost voxels' centres, or the points `margin` voxels beyond them."""
        ends = ((-margin, size - 1 + margin) for size in self.shape)
        return transform(self.index_to_world, np.array(list(product(*ends))))

    def indices(self, points: np.ndarray) -> np.ndarray:
        """Fractional array indices of world positions."""
        return transform(np.linalg.inv(self.index_to_world), points)

    def matches(self, other: "Grid") -> bool:
        """Whether the two are one grid but for rounding."""
        return self.shape == other.shape and bool(np.abs(self.corners() - other.corners()).max() < 0.01)

    def moved(self, matrix: np.ndarray) -> "Grid":
        return Grid(self.shape, matrix @ self.index_to_world)

    def box_around(self, points: np.ndarray) -> Box:
        """The part of the grid that holds the points, and at least its nearest voxel."""
        indices, last = self.indices(points), np.array(self.shape) - 1
        low, high = np.clip([np.floor(indices.min(0)), np.ceil(indices.max(0))], 0, last).astype(int).tolist()
        return tuple(slice(start, end + 1) for start, end in zip(low, high, strict=True))

    def __getitem__(self, box: Box) -> "Grid":
        ranges = [range(size)[part] for size, part in zip(self.shape, box, strict=True)]
        step = translation(np.array([part.start for part in ranges])) @ np.diag([*(part.step for part in ranges), 1])
        return Grid(tuple(map(len, ranges)), self.index_to_world @ step)


@dataclass(frozen=True, eq=False)
class Volume:
    array: np.ndarray
    grid: Grid

    @classmethod
    def of_image(cls, image: "sitk.Image") -> "Volume":
        """A copy, which owes nothing to the image."""
        import SimpleITK as sitk

        return cls(sitk.GetArrayFromImage(image), Grid.of_image(image))

    def to_image(self) -> "sitk.Image":
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.array)
        matrix, spacing = self.grid.index_to_world, self.grid.spacing_mm
        image.SetOrigin(matrix[:3, 3].tolist())
        image.SetSpacing(spacing[::-1].tolist())
        image.SetDirection((matrix[:3, :3] / spacing)[:, ::-1].ravel().tolist())
        return image

    def holding(self, array: np.ndarray) -> "Volume":
        return Volume(array, self.grid)

    def copy(self) -> "Volume":
        return self.holding(self.array.copy())

    def __getitem__(self, box: Box) -> "Volume":
        return Volume(self.array[box], self.grid[box])

    def upright(self) -> "Volume":
        """A view whose axes run, as nearly as they can, superior, posterior and left."""
        cosines = (self.grid.index_to_world[:3, :3] / self.grid.spacing_mm)[::-1]
        orders = (order for order in product(range(3), repeat=3) if len(set(order)) == 3)
        order = list(max(orders, key=lambda order: np.abs(cosines[range(3), order]).sum()))
        array = self.array.transpose(order)
        turned = Volume(array, Grid(array.shape, self.grid.index_to_world[:, [*order, 3]]))
        return turned[tuple(slice(None, None, 1 if cosine > 0 else -1) for cosine in cosines[range(3), order])]

    def resampled(self, grid: Grid, outside: float | None = None, order: int = 1) -> np.ndarray:
        """Values on another grid. Beyond the edge they are `outside`, or by default the nearest voxel's."""
        if order == 1:
            part = self[self.grid.box_around(grid.corners())]
            if part.array.size < _WORTH_COPYING * np.prod(grid.shape):
                return interpolation.linear(part.array, part._indices_of(grid), grid.shape, outside)
        if order == 3 and outside is None:
            return interpolation.cubic(self.array, self._indices_of(grid), grid.shape)
        return self.resampled_exactly(grid, outside, order)

    def resampled_exactly(self, grid: Grid, outside: float | None = None, order: int = 1) -> np.ndarray:
        """The same in double precision, for voxels that a stored digest is taken of."""
        matrix = self._indices_of(grid)
        # Given only the diagonal, scipy takes a path that is several times faster.
        linear = matrix.diagonal()[:3] if interpolation.is_parallel(matrix) else matrix[:3, :3]
        mode = "nearest" if outside is None else "grid-constant"
        output = np.empty(grid.shape, np.float32 if order else self.array.dtype)
        ndimage.affine_transform(
            self.array, linear, matrix[:3, 3], output=output, order=order, mode=mode, cval=outside or 0
        )
        return output

    def _indices_of(self, grid: Grid) -> np.ndarray:
        return np.linalg.inv(self.grid.index_to_world) @ grid.index_to_world

    def labels_on(self, grid: Grid) -> "Volume":
        """A mask or label map on another grid, by position in the patient, with 0 where it does not reach."""
        if self.grid.matches(grid):
            return Volume(self.array, grid)
        array, box = np.zeros(grid.shape, self.array.dtype), grid.box_around(self.grid.corners(margin=0.5))
        array[box] = self.resampled(grid[box], outside=0, order=0)
        return Volume(array, grid)

    def blurred(self, sigma_mm: float | np.ndarray) -> "Volume":
        return self.holding(interpolation.gaussian(self.array, sigma_mm / self.grid.spacing_mm, BLUR_REACH))

    def binned(self, voxel_mm: float) -> "Volume":
        """Means over blocks of voxels up to about `voxel_mm` wide, computed a slab at a time."""
        factors = np.clip(voxel_mm / self.grid.spacing_mm + 0.25, 1, self.array.shape).astype(int)
        if (factors == 1).all():
            return self
        (depth, height, width), (fz, fy, fx) = np.array(self.array.shape) // factors, factors
        means = np.empty((depth, height, width), np.float32)
        for z in range(depth):
            slab = self.array[z * fz : (z + 1) * fz, : height * fy, : width * fx]
            rows = slab.reshape(fz, height, fy, -1).sum(axis=(0, 2), dtype=np.float32)
            means[z] = sum(rows[:, x::fx] for x in range(fx)) / factors.prod()
        matrix = self.grid.index_to_world @ translation((factors - 1) / 2) @ np.diag([*factors, 1])
        return Volume(means, Grid(means.shape, matrix))
