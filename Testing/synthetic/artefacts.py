"""Bolus and dental streaks on a real scan. Written apart from the artefacts that the network trains on."""

import numpy as np
from scipy import ndimage

from ParotidSegLib.volume import Volume

from .volumes import whole_masks


def outside_skin(scan):
    """The air around the patient in an upright scan."""
    return ~ndimage.binary_fill_holes(scan.array > -500, ndimage.generate_binary_structure(2, 1)[None])


def with_bolus(scan, centres, thickness_mm, hu, gap_mm=0, noise_hu=8, seamless=True, thinnest_mm=None):
    """A sheet on the skin within 60 mm of each centre. A seamless one also fills the skin's edge voxels.

    With `thinnest_mm`, its thickness rises and falls between the two over a few centimetres.
    """
    array = scan.array.copy()
    box = scan.grid.box_around(np.r_[np.array(centres) - 80, np.array(centres) + 80])
    part, spacing = scan[box], scan.grid.spacing_mm
    outside = outside_skin(part)
    points = part.grid.points().reshape(*outside.shape, 3)
    near = np.any([np.linalg.norm(points - centre, axis=-1) < 60 for centre in centres], axis=0)
    near[[layer.all() for layer in outside]] = False
    height = ndimage.distance_transform_edt(outside, spacing)
    material = hu + np.random.default_rng(1).normal(0, noise_hu, outside.shape)
    if thinnest_mm is not None:
        swell = (1 + np.sin(points[..., 1] / 13 + hu) * np.cos(points[..., 2] / 17 + hu)) / 2
        thickness_mm = thinnest_mm + (thickness_mm - thinnest_mm) * swell
    sheet = near & outside & (height > gap_mm) & (height <= gap_mm + thickness_mm)
    array[box][sheet] = material[sheet]
    if seamless and not gap_mm:
        rim = near & ~outside & (ndimage.distance_transform_edt(~outside, spacing) <= max(2, spacing[2] + 0.1))
        rim &= part.array < -120
        air_share = -part.array[rim] / 1000
        array[box][rim] = air_share * material[rim]
    return scan.holding(array)


def with_streaks(scan, centre, seed, strength_hu=250):
    """Two fillings 50 mm in front of the glands, and rays of `strength_hu` at the glands, over 15 mm of slices."""
    random, array = np.random.default_rng(seed), scan.array.astype(np.float32)
    level = centre + np.array([0, 0, random.uniform(-10, 5)])
    box = scan.grid.box_around(level + np.array([[-130, -130, -6], [130, 130, 6]]))
    part = scan[box]
    points = part.grid.points().reshape(*part.array.shape, 3)
    for across in (-25, 25):
        x, y, _ = np.moveaxis(points - level - np.array([across, -50, 0]), -1, 0)
        radius, angle = np.hypot(x, y), np.arctan2(y, x)
        for index, layer in enumerate(array[box]):
            waves = random.integers(10, 40, 6)
            rays = np.cos(waves * angle[index, ..., None] + random.uniform(0, 7, 6)).sum(-1) / 3
            layer += strength_hu * rays * np.minimum(60 / (radius[index] + 1), 5) * (part.array[index] > -500)
            layer[radius[index] < 5] = 3071
    return scan.holding(np.clip(array, -1024, 3071).astype(np.int16))


ARTEFACTS = ("bolus", "bolus without a seam", "bolus over an air gap", "mild streaks", "heavy streaks")


def with_artefact(case, name, seed):
    """A contoured case's image with one of `ARTEFACTS`. Bolus is 5, 10 or 15 mm thick, at -100 to 50 HU."""
    random, scan = np.random.default_rng(seed), case.scan.volume
    centres = [scan.grid.points(Volume.of_image(mask).array).mean(axis=0) for mask in whole_masks(case).values()]
    if "streaks" in name:
        return with_streaks(scan, np.mean(centres, axis=0), seed, 250 if "heavy" in name else 80).to_image()
    thickness_mm, hu, gap_mm = random.choice([5, 10, 15]), random.uniform(-100, 50), random.uniform(3, 6)
    return with_bolus(scan, centres, thickness_mm, hu, gap_mm * ("gap" in name), seamless="seam" in name).to_image()
