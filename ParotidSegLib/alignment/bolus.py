"""Take bolus and masks off the cheek, so that neither the alignment nor a method mistakes them for the patient.

Rays run from outside towards the midline. Skin over fat or gland changes in HU along a ray and from ray to ray. Bolus
shows as a wide sheet of rays that start with one and the same value, for about the same depth.
"""

import numpy as np
from scipy import ndimage

from ..volume import AIR_HU, SKIN_HU, Volume, largest_component

_MATERIAL_HU = (-135, 400)
_EDGE_MM = 1.6
"""Values this near to air are mixed with it."""
_FIRST_LAYER_MM = 4.5
_LONGEST_RAY_MM = 44
_THICKEST_MM = 28
_SAME_HU = 20
_FLAT_HU = 5
_FAT_HU = -70
_SURROUNDINGS_MM = 5
_SHELL_SHARE = 0.8
_UNIFORM_SHARE = 0.92
"""The surface of a thin patient in a smooth scan reaches about 0.85."""
_DRIFT_HU = 3
_LEAST_AREA_CM2 = 8
_THIN_MM = 5
_LAYERS = 3


def peel(cheek: Volume) -> bool:
    """Replace foreign layers by air, in place. The last axis must run inwards. Returns whether there were any."""
    found = False
    for _ in range(_LAYERS):
        start = (cheek.array > SKIN_HU).argmax(axis=2)
        steps = np.arange(round(_LONGEST_RAY_MM / cheek.grid.spacing_mm[2]))
        rays = np.take_along_axis(cheek.array, np.minimum(start[..., None] + steps, cheek.grid.shape[2] - 1), axis=2)
        depth = _uniform_sheet(rays, start, cheek.grid.spacing_mm)
        if not depth.any():
            depth = _loose_shell(rays, cheek.grid.spacing_mm)
        if not depth.any():
            break
        cheek.array[np.arange(cheek.grid.shape[2]) < np.where(depth, start + depth, 0)[..., None]] = AIR_HU
        found = True
    return found


def _sheet(alike: np.ndarray, least_share: float, spacing_mm: np.ndarray) -> np.ndarray:
    """The rays of wide areas in which nearly all are alike, out to those areas' edges."""
    share = ndimage.gaussian_filter(alike.astype(np.float32), _SURROUNDINGS_MM / spacing_mm[:2], mode="nearest")
    core = largest_component(share > least_share)
    if core.sum() * spacing_mm[:2].prod() < 100 * _LEAST_AREA_CM2:
        return np.zeros_like(core)
    return ndimage.binary_propagation(core, mask=share > 0.4)


def _loose_shell(rays: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The depth in voxels of a thin shell of any material that has air behind it."""
    depth = (rays <= SKIN_HU).argmax(axis=2)
    thin = (depth > 0) & (depth * spacing_mm[2] <= max(_THIN_MM, 2 * spacing_mm[2]))
    return depth * (thin & _sheet(thin, _SHELL_SHARE, spacing_mm))


def _uniform_sheet(rays: np.ndarray, start: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The depth in voxels of a layer of one material."""
    step_mm = spacing_mm[2]
    edge = round(_EDGE_MM / step_mm)
    end = max(round(_FIRST_LAYER_MM / step_mm), edge + 1)
    layer = rays[..., edge:end] if edge else np.where(rays[..., :1] > _MATERIAL_HU[0], rays[..., :1], rays[..., 1:2])
    value, brightest = layer.mean(axis=2), rays[..., :end].max(axis=2)
    if edge:  # small voxels are noisy
        value, brightest = ndimage.median_filter(value, 3), ndimage.median_filter(brightest, 3)
    counts, bounds = np.histogram(value, np.arange(*_MATERIAL_HU, 4))
    material_hu = bounds[np.convolve(counts, np.hanning(9), "same").argmax()] + 2
    # Fat is uniform too, but lies under brighter skin.
    alike = (np.abs(value - material_hu) < _SAME_HU) & (brightest < material_hu + 2.5 * _SAME_HU)
    sheet = _sheet(alike, _UNIFORM_SHARE, spacing_mm)
    alike &= sheet
    if not alike.any():
        return np.zeros_like(start)
    material_hu = np.median(value[alike])
    if not _is_manufactured(rays, value, alike, spacing_mm):
        return np.zeros_like(start)
    matches = np.abs(rays - material_hu) <= 4.5 * np.median(np.abs(layer[alike] - material_hu)) + 3
    matches[..., : max(edge, 1)] |= rays[..., : max(edge, 1)] < material_hu
    gains = np.where(matches, 1, np.where(rays > SKIN_HU, -2, -99)).cumsum(axis=2)
    depth = np.where(gains.max(axis=2) > 0, gains.argmax(axis=2) + 1, 0)

    # Where the tissue beneath happens to match, the sheet's usual thickness and the rays nearby say where it ends.
    slopes = np.gradient(ndimage.gaussian_filter(start * step_mm, 3 / spacing_mm[:2]), *spacing_mm[:2])
    slant = np.minimum(np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2), 3)
    thickness_mm = np.median((depth * step_mm / slant)[alike])
    if thickness_mm > _THICKEST_MM:
        return np.zeros_like(start)
    usual = np.rint(thickness_mm * slant / step_mm).astype(int) + 1
    nearby = np.maximum(ndimage.median_filter(start + depth, 3) - start, 1)
    behind = np.take_along_axis(rays, np.minimum(depth, rays.shape[2] - 1)[..., None], axis=2)[..., 0]
    return sheet * np.where(behind < _MATERIAL_HU[0], depth, np.minimum.reduce([depth, usual, nearby]))


def _is_manufactured(rays: np.ndarray, value: np.ndarray, alike: np.ndarray, spacing_mm: np.ndarray) -> bool:
    """In a blurred scan the patient's own surface is a sheet too, but its HU drifts with depth and along it."""
    material_hu = np.median(value[alike])
    level = np.abs(np.median(rays[alike], axis=0) - material_hu) <= _FLAT_HU
    flat = level[0] or (level[:-1] & level[1:])[: max(2, round(_FIRST_LAYER_MM / spacing_mm[2]))].any()
    sums, counts = (ndimage.gaussian_filter(1.0 * a, 4 / spacing_mm[:2])[alike] for a in (value * alike, alike))
    drift_hu = np.median(np.abs(sums / counts - material_hu))
    return bool(flat and drift_hu <= (_DRIFT_HU - 1 if material_hu < _FAT_HU else _DRIFT_HU))
