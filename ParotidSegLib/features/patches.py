"""Reading and writing patches around chosen voxels. Offsets and shapes are (z, y, x), in voxels."""

from dataclasses import dataclass

import numpy as np

Shape = tuple[int, ...]
CENTRE = np.zeros((1, 3), int)


def box_offsets(shape: Shape) -> np.ndarray:
    """The offsets of a box with odd sides from its centre, in C order."""
    return np.argwhere(np.ones(shape, bool)) - np.array(shape) // 2


NEIGHBOURS = box_offsets((3, 3, 3))


def border_offsets(shape: Shape) -> np.ndarray:
    offsets = box_offsets(shape)
    return offsets[(np.abs(offsets) == np.array(shape) // 2).any(axis=1)]


def _padded_positions(shape: Shape, voxels: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The padding that the patches need, and their flat positions in the padded image."""
    reach = np.abs(offsets).max(axis=0)
    _, height, width = shape + 2 * reach
    strides = np.array([height * width, width, 1])
    return reach, ((voxels + reach) @ strides)[:, None] + offsets @ strides


def gather(image: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One row of values for each voxel. The image's edge is repeated beyond it."""
    reach, positions = _padded_positions(image.shape, voxels, offsets)
    return np.pad(image, np.c_[reach, reach], mode="edge").take(positions)


def scatter(values: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, shape: Shape) -> np.ndarray:
    """The sum of patches, one row each, laid around their voxels."""
    reach, positions = _padded_positions(shape, voxels, offsets)
    padded = shape + 2 * reach
    total = np.bincount(positions.ravel(), np.broadcast_to(values, positions.shape).ravel(), padded.prod())
    return total.reshape(padded)[tuple(map(slice, reach, reach + shape))]


def overlap_mean(
    values: np.ndarray, weights: np.ndarray, voxels: np.ndarray, offsets: np.ndarray, shape: Shape
) -> np.ndarray:
    """The weighted mean of overlapping patches, and 0 where there is none."""
    total = scatter(weights, voxels, offsets, shape)
    mean = np.zeros(shape, np.float32)
    return np.divide(scatter(values * weights, voxels, offsets, shape), total, out=mean, where=total > 0)


def shifted(image: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each offset, the image that holds at every voxel the value at that offset from it."""
    reach = np.abs(offsets).max(axis=0)
    padded = np.pad(image, np.c_[reach, reach], mode="edge")
    return np.stack([padded[tuple(map(slice, start, start + image.shape))] for start in offsets + reach])


@dataclass(frozen=True, eq=False)
class Block:
    """Part of a descriptor: images (channel, z, y, x), and the offsets at which a voxel reads each of them."""

    maps: np.ndarray
    offsets: np.ndarray

    @classmethod
    def around(cls, image: np.ndarray, patch: Shape) -> "Block":
        """27 samples of one feature image, spread over the middle of a patch. More would mostly repeat them."""
        return cls(image[None], NEIGHBOURS * np.maximum(1, np.array(patch) // 4))

    def at(self, voxels: np.ndarray) -> np.ndarray:
        if self.offsets is CENTRE:
            return self.maps[:, *voxels.T].T.astype(np.float32, copy=False)
        return np.hstack([gather(image, voxels, self.offsets) for image in self.maps], dtype=np.float32)
