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


def volume_of(image):
    return Volume.view_of(image).copy()


@cache
def sample():
    return volume_of(read_scan(SAMPLE_FILE).image)


def head(seed):
    """An image and its masks by side. The right gland is the fattier, which tells the sides apart."""
    random = np.random.default_rng(seed)
    grid = Grid.spanning((-112, -126, -70), (112, 112, 45), (3.5, 3.5, 2.5))
    placed = grid.moved(pose(random.normal(0, 3, 3), random.uniform(0.95, 1.05)))
    bend = ndimage.gaussian_filter(random.normal(size=(3, *grid.shape)), (0, 8, 6, 6), mode="wrap")
    points = placed.points() + 2 * (bend / bend.std()).reshape(3, -1).T

    def seen(volume):
        indices = volume.grid.indices(points).T
        return ndimage.map_coordinates(volume.array, indices, order=1, mode="nearest").reshape(grid.shape)

    shape = shipped_template().gland
    masks = {
        side: seen(Volume(shape, REGION_GRID.moved(m))) > 0.45
        for side, m in zip(Side, (np.eye(4), MIRROR), strict=True)
    }
    hu = seen(sample()) + random.normal(0, 8, grid.shape) - 15 * masks[Side.LEFT] - 35 * masks[Side.RIGHT]
    image = Volume(np.maximum(hu, -1000).astype(np.int16), grid).to_image()
    return image, {side: Volume(mask.astype(np.uint8), grid).to_image() for side, mask in masks.items()}


def write_atlas(folder, seeds, form="pddca"):
    for seed in seeds:
        write_case(form, *head(seed), folder, f"case{seed}")
    return folder


def gland_dice(labels, masks):
    """The Dice of each side of a label map with that side's mask."""
    array = volume_of(labels).array
    pairs = [(array == side, volume_of(mask).array > 0) for side, mask in masks.items()]
    return [2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) for ours, theirs in pairs]


def masks_of(labels):
    volume = volume_of(labels)
    return {side: volume.holding((volume.array == side).astype(np.uint8)).to_image() for side in Side}
