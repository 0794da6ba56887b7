"""Surgery, masses and cuts on an upright scan. They share no code or mechanism with those that the network learns."""

import numpy as np
from scipy import ndimage

from ParotidSegLib.volume import bounding_box

REMOVALS = ("collapsed", "fat graft", "muscle flap")
CUTS = ("top", "bottom", "side", "round")


def _surroundings(scan, gland):
    box = bounding_box(gland, np.ceil(np.array([10, 10, 45]) / scan.grid.spacing_mm).astype(int))
    changed = scan.copy()
    return changed, changed[box], gland[box]


def without_gland(scan, gland, kind, seed):
    """Along each left-right row the gland's voxels go. The skin falls in over the gap, or a graft fills half of it."""
    random = np.random.default_rng(seed)
    changed, part, gland = _surroundings(scan, gland)
    spacing = part.grid.spacing_mm
    bed = (ndimage.distance_transform_edt(~gland, spacing) <= 3) & (np.abs(part.array) < 150) | gland
    rows, beds = part.array, bed
    if (rows[..., 0] < -500).mean() > (rows[..., -1] < -500).mean():
        rows, beds = rows[..., ::-1], beds[..., ::-1]
    for z, y in np.argwhere(beds.any(axis=2)):
        first, last = np.flatnonzero(beds[z, y])[[0, -1]]
        kept = round((last + 1 - first) * (0.2 if kind == "collapsed" else 0.6))
        muscle = (np.arange(kept) < 0.6 * kept) * (kind == "muscle flap")
        graft = random.normal(np.where(muscle, 50, -100), 15)
        bone = rows[z, y, first : last + 1][rows[z, y, first : last + 1] > 200]
        row = np.r_[rows[z, y, :first], bone, graft, rows[z, y, last + 1 :], np.full(rows.shape[2], -1000)]
        rows[z, y] = row[: rows.shape[2]]
    return changed


def with_mass(scan, gland, seed):
    """A ball of 15 to 30 mm in the thick of the gland, 30 to 70 HU denser than it and at least as dense as muscle."""
    random = np.random.default_rng(seed)
    changed, part, gland = _surroundings(scan, gland)
    depth = ndimage.distance_transform_edt(gland, part.grid.spacing_mm)
    centre = random.choice(part.grid.points(depth >= 0.7 * depth.max()))
    distance = np.linalg.norm(part.grid.points() - centre, axis=1).reshape(gland.shape)
    ball = (distance < random.uniform(7.5, 15)) & (np.abs(part.array) < 200)
    hu = max(40, np.median(part.array[gland]) + random.uniform(30, 70))
    part.array[ball] = random.normal(hu, 12, ball.sum())
    return changed


def cut_through(scan, gland, kind, seed):
    """A field of view that loses 10 to 40% of the gland: by the array's end, or to air outside a circle."""
    lost, indices = np.random.default_rng(seed).uniform(0.1, 0.4), np.argwhere(gland)
    middle = np.argwhere((scan.array > -500)[indices[:, 0].min() : indices[:, 0].max()]).mean(axis=0)
    low, high = np.quantile(indices, [lost, 1 - lost], axis=0).round().astype(int)
    if kind == "round":
        y, x = (np.indices(gland.shape[1:]).T - middle[1:]).T
        radius = np.broadcast_to(np.hypot(y, x), gland.shape)
        return scan.holding(np.where(radius < np.quantile(radius[gland], 1 - lost), scan.array, np.int16(-1000)))
    side = np.s_[:, :, : high[2]] if indices[:, 2].mean() > middle[2] else np.s_[:, :, low[2] + 1 :]
    return scan[{"top": np.s_[: high[0], :, :], "bottom": np.s_[low[0] + 1 :, :, :], "side": side}[kind]]
