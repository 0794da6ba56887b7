"""Random training samples: a real gland, perhaps with something simulated on it, seen through a random warp."""

import numpy as np
from scipy import ndimage

from ..alignment.head import pose
from ..alignment.region import SAMPLED_HU
from ..network.design import GRID, Output, inputs
from ..volume import Volume, transform
from .glands import Gland
from .simulation import Scene

_POINTS_MM = GRID.points().astype(np.float32)
_CENTRE_MM = _POINTS_MM.mean(axis=0)
_WARP_KNOTS = 5
_WARP_BASES = [
    ndimage.zoom(np.eye(_WARP_KNOTS), (size / _WARP_KNOTS, 1), order=3, mode="nearest") for size in GRID.shape
]


def sample(gland: Gland, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs, and what each of its outputs should be."""
    scene = _staged(gland, random)
    points_mm = _warped(random)
    points_mm[:, 0] += random.uniform(0, 0.5) * scene.bolus_mm  # alignment takes some of the bolus for the patient
    if scene.removed and random.random() < 0.8:
        points_mm[:, 0] += random.uniform(2, 20) * _hollow(points_mm, scene.points_mm[scene.gland])
    points_mm = transform(gland.template_to_scan, points_mm)
    indices = gland.hu.grid.indices(points_mm).T
    if random.random() < 0.06:
        _end_scan_early(indices, scene.gland, random)

    def seen(array: np.ndarray, order: int = 1) -> np.ndarray:
        if not array.any():
            return np.zeros(GRID.shape, np.float32)
        return ndimage.map_coordinates(array, indices, np.float32, order, "nearest").reshape(GRID.shape)

    truth, cut_off = np.zeros((*GRID.shape, len(Output)), np.float32), seen(scene.cut_off)
    whole = 0 if scene.removed else _mask_at(gland.mask, points_mm)
    truth[..., Output.GLAND], truth[..., Output.LOST] = whole * (1 - cut_off), whole * cut_off
    truth[..., Output.FOREIGN], truth[..., Output.MASS] = seen(scene.foreign), seen(scene.mass)
    hu = (scene.hu + scene.noise(random.uniform(0, 14) * (random.random() < 0.4))) * random.uniform(0.87, 1.13)
    hu = seen(np.clip(hu + random.uniform(-14, 14), *SAMPLED_HU), order=3)
    if random.random() < 0.5:  # a fine scan is sharper than these, and a thick-sliced one is softer
        hu += random.uniform(-0.7, 0.8) * (hu - ndimage.gaussian_filter(hu, 0.8, truncate=2))
    return inputs(np.clip(hu, SAMPLED_HU[0] - 60, SAMPLED_HU[1] + 60)), truth


def _staged(gland: Gland, random: np.random.Generator) -> Scene:
    scene, fate = Scene(gland, random), random.random()
    if fate < 0.12:
        scene.remove_gland()
    elif fate < 0.26:
        scene.add_mass()
    for chance, change in ((0.38, scene.add_bolus), (0.2, scene.add_mask), (0.12, scene.add_streaks)):
        if random.random() < chance:
            change()
    if fate > 0.93:
        scene.cut_field_of_view()
    return scene


def _warped(random: np.random.Generator) -> np.ndarray:
    """The grid's points, turned, stretched, shifted and bent by about as much as heads and alignments differ."""
    matrix = pose(tuple(random.normal(0, 4.5, 3)))[:3, :3] * np.exp(random.normal(0, 0.055, 3) + random.normal(0, 0.03))
    knots_mm = random.normal(0, random.uniform(0, 2.5), (*[_WARP_KNOTS] * 3, 3))
    bend_mm = np.einsum("za,yb,xc,abcd->zyxd", *_WARP_BASES, knots_mm, optimize=True).reshape(-1, 3)
    return (_POINTS_MM - _CENTRE_MM) @ matrix.T + _CENTRE_MM + random.normal(0, 2.8, 3) + bend_mm


def _hollow(points_mm: np.ndarray, gland_mm: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far the skin over a removed gland has sunk at each point."""
    spread = (points_mm[:, 1:] - gland_mm[:, 1:].mean(axis=0)) / (2.1 * gland_mm[:, 1:].std(axis=0))
    return np.exp(-((spread**2).sum(axis=1) ** 2) / 2) * np.clip((points_mm[:, 0] - 42) / 18, 0, 1)


def _end_scan_early(indices: np.ndarray, gland: np.ndarray, random: np.random.Generator) -> None:
    """Beyond a scan's last slice, row or column, sampling repeats it."""
    axis = random.choice([0, 0, 1, 2])
    held, share = np.nonzero(gland)[axis], random.uniform(0, 0.25)
    if random.random() < 0.5:
        np.maximum(indices[axis], np.quantile(held, share) - random.integers(4), out=indices[axis])
    else:
        np.minimum(indices[axis], np.quantile(held, 1 - share) + random.integers(4), out=indices[axis])


def _mask_at(mask: Volume, points_mm: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(mask.array, mask.grid.indices(points_mm).T, order=1).reshape(GRID.shape)
