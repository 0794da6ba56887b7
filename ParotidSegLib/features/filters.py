"""Features that are filtered copies of the image. Masks have the size of the intensity patch."""

import numpy as np
from scipy import ndimage

from .patches import CENTRE, NEIGHBOURS, Block, Shape

GABOR_DEGREES = (0, 45, 90, 135)
"""Each direction adds two channels. Four leave no wave unanswered."""
_GABOR_WIDTH = 0.4
"""The envelope's sigma in wavelengths. Wider tells directions apart better, and places worse."""


def box_mean(image: np.ndarray, patch: Shape) -> np.ndarray:
    """The mean over a patch, in the last three axes."""
    return ndimage.uniform_filter(image, patch, output=np.float32, mode="nearest", axes=(-3, -2, -1))


def multiscale(image: np.ndarray, patch: Shape) -> Block:
    """The means of 3 x 3 x 3 blocks, each as large as the patch."""
    return Block(box_mean(image, patch)[None], NEIGHBOURS * patch)


def mean(image: np.ndarray, patch: Shape) -> Block:
    return Block.around(box_mean(image, patch), patch)


def median(image: np.ndarray, patch: Shape) -> Block:
    """To the nearest HU: the window's 251 values fit a byte, which allows a running histogram."""
    from skimage.filters import rank

    lowest = np.floor(image.min())
    levels = rank.median(np.rint(image - lowest).astype(np.uint8), np.ones(patch, bool))
    return Block.around(levels + np.float32(lowest), patch)


def variance(image: np.ndarray, patch: Shape) -> Block:
    return Block.around(np.maximum(box_mean(image**2, patch) - box_mean(image, patch) ** 2, 0), patch)


def sobel(image: np.ndarray, patch: Shape) -> Block:
    return Block.around(ndimage.generic_gradient_magnitude(image, ndimage.sobel, mode="nearest"), patch)


def gaussian(image: np.ndarray, patch: Shape) -> Block:
    """The patch holds two sigmas each way."""
    radius = [size // 2 for size in patch]
    return Block.around(ndimage.gaussian_filter(image, np.array(radius) / 2, radius=radius, mode="nearest"), patch)


def laplacian(image: np.ndarray, patch: Shape) -> Block:
    return Block.around(ndimage.laplace(image, mode="nearest"), patch)


def gabor(image: np.ndarray, patch: Shape) -> Block:
    """In-plane magnitudes at `GABOR_DEGREES` from the x axis, for waves one and two patches long."""
    maps = []
    shortest = max(patch[2], 3)  # a shorter wave has no direction
    for wavelength in (shortest, 2 * shortest):
        steps = np.arange(-wavelength, wavelength + 1)
        envelope = np.exp(-0.5 * (steps / (_GABOR_WIDTH * wavelength)) ** 2)
        detail = image - ndimage.gaussian_filter(image, _GABOR_WIDTH * wavelength, mode="nearest", axes=(1, 2))
        for angle in np.radians(GABOR_DEGREES):
            rows, columns = (
                _filter_matrix(envelope * np.exp(2j * np.pi * steps * component / wavelength) / envelope.sum(), size)
                for component, size in zip((np.sin(angle), np.cos(angle)), image.shape[1:], strict=True)
            )
            maps.append(np.abs(rows @ detail @ columns.T))
    return Block(np.stack(maps), CENTRE)


def _filter_matrix(kernel: np.ndarray, size: int) -> np.ndarray:
    """A one-dimensional filter as a matrix, which is several times faster for long complex kernels."""
    return ndimage.convolve1d(np.eye(size), kernel, axis=0, mode="nearest").astype(np.complex64)
