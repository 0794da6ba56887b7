"""Contoured heads that belong to no patient: the embedded average head, bent, posed and made noisy."""

from functools import cache

import numpy as np
from scipy import ndimage

from ParotidSegLib.alignment.head import pose
from ParotidSegLib.alignment.template import MIRROR, REGION_GRID, SAMPLE_FILE, shipped_template
from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.sides import Side
from ParotidSegLib.volume import Grid, Volume

from .atlas import write_case

GRID = Grid.spanning((-112, -126, -70), (112, 112, 45), (3.5, 3.5, 2.5))


def volume_of(image):
    return Volume.of_image(image)


@cache
def sample():
    return read_scan(SAMPLE_FILE).volume


def _bend_mm(random, shape):
    """A smooth displacement of each voxel, with a spread of 1 mm along each axis."""
    bend = ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, 8, 6, 6), mode="wrap")
    return (bend / bend.std()).reshape(3, -1).T


def _seen(volume, points):
    indices = volume.grid.indices(points).T
    return ndimage.map_coordinates(volume.array, indices, order=1, mode="nearest").reshape(GRID.shape)


def _posed_points(random):
    """Where each voxel lies in the template."""
    placed = GRID.moved(pose(random.normal(0, 3, 3), random.uniform(0.95, 1.05)))
    return placed.points() + 2 * _bend_mm(random, GRID.shape)


def _mean_gland(side):
    return Volume(shipped_template().gland, REGION_GRID.moved(np.eye(4) if side is Side.LEFT else MIRROR))


def _images(hu, masks):
    image = Volume(np.maximum(hu, -1000).astype(np.int16), GRID).to_image()
    return image, {side: Volume(mask.astype(np.uint8), GRID).to_image() for side, mask in masks.items()}


def head(seed):
    """An image and its masks by side. The right gland is the fattier, which tells the sides apart.

    The glands are the template's own, so alignment alone finds them. To test a method, use `head_with_odd_glands`.
    """
    random = np.random.default_rng(seed)
    points = _posed_points(random)
    masks = {side: _seen(_mean_gland(side), points) > 0.45 for side in Side}
    hu = _seen(sample(), points) + random.normal(0, 8, GRID.shape) - 15 * masks[Side.LEFT] - 35 * masks[Side.RIGHT]
    return _images(hu, masks)


def head_with_odd_glands(seed):
    """Each gland is moved by 6 mm and bent apart from the head, in a bed of fat. Only the image shows where it is."""
    random = np.random.default_rng(seed)
    points = _posed_points(random)
    hu, masks = _seen(sample(), points), {}
    soft = ndimage.binary_erosion(hu > -250) & (hu < 200)
    for side in Side:
        direction = random.normal(size=3) * [0.3, 1, 1]  # skin and bone leave little room sideways
        moved = points + 6 * direction / np.linalg.norm(direction) + 2 * _bend_mm(random, GRID.shape)
        masks[side] = (_seen(_mean_gland(side), moved) > 0.45) & soft
        bed = ndimage.binary_dilation(masks[side]) | (_seen(_mean_gland(side), points) > 0.1)
        hu[bed & soft] = -80
        hu[masks[side]] = random.uniform(0, 30)
    return _images(hu + random.normal(0, 8, GRID.shape), masks)


def write_atlas(folder, seeds, form="pddca", make=head):
    for seed in seeds:
        write_case(form, *make(seed), folder, f"case{seed}")
    return folder


def gland_dice(labels, masks):
    """The Dice of each side of a label map with that side's mask."""
    array = volume_of(labels).array
    pairs = [(array == side, volume_of(mask).array > 0) for side, mask in masks.items()]
    return [2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) for ours, theirs in pairs]


def masks_of(labels):
    volume = volume_of(labels)
    return {side: volume.holding((volume.array == side).astype(np.uint8)).to_image() for side in Side}
