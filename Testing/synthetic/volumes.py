"""A small CT-like volume with two glands."""

import numpy as np
import SimpleITK as sitk

from ParotidSegLib.sides import Side

SIZE = (44, 36, 20)
SPACING_MM = (1.5, 2.0, 2.5)
ORIGIN_LPS = (-31.7, -40.3, 102.4)


def voxels(image):
    return sitk.GetArrayFromImage(image)


def like(array, reference):
    image = sitk.GetImageFromArray(array)
    image.CopyInformation(reference)
    return image


def phantom(seed=0):
    """An int16 head of noisy tissue in noisy air, with a spine, and the masks of its two unequal glands."""
    z, y, x = np.indices(SIZE[::-1])
    hu = np.where(((x - 22) / 20) ** 2 + ((y - 18) / 15) ** 2 < 1, 40, -1000)
    hu[(x - 22) ** 2 + (y - 26) ** 2 < 9] = 700
    glands = {
        Side.LEFT: ((x - 33) / 5.5) ** 2 + ((y - 17) / 6.5) ** 2 + ((z - 10) / 5.5) ** 2 < 1,
        Side.RIGHT: ((x - 11) / 4.5) ** 2 + ((y - 19) / 6.5) ** 2 + ((z - 9) / 4.5) ** 2 < 1,
    }
    hu[glands[Side.LEFT] | glands[Side.RIGHT]] = -60
    image = sitk.GetImageFromArray((hu + np.random.default_rng(seed).integers(-5, 6, hu.shape)).astype(np.int16))
    image.SetSpacing(SPACING_MM)
    image.SetOrigin(ORIGIN_LPS)
    return image, {side: like(gland.astype(np.uint8), image) for side, gland in glands.items()}


def label_map(masks, values=None):
    """The masks as one image, in which each side has its own value or that of `values`."""
    labels = sum(voxels(mask) * (values or {}).get(side, side.value) for side, mask in masks.items())
    return like(labels.astype(np.uint8), next(iter(masks.values())))


def on_grid(image, reference, interpolator=sitk.sitkNearestNeighbor, fill=0):
    return sitk.Resample(image, reference, sitk.Transform(), interpolator, fill)


def dice(first, second):
    first, second = voxels(first) > 0, voxels(second) > 0
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def geometry(image):
    return (*image.GetSize(), *image.GetOrigin(), *image.GetSpacing(), *image.GetDirection())


def whole_masks(case):
    """The glands of a case that was read, as images on the scan's whole grid."""
    return {side: gland.labels_on(case.scan.volume.grid).to_image() for side, gland in case.glands.items()}
