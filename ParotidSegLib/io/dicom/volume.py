"""Building a regular volume from slices, each at its own position."""

from functools import lru_cache

import numpy as np

from ...errors import ParotidSegError
from ...volume import Grid, Volume, translation
from ..alternation import check_one_picture, sampled_slice
from ..grid import check_size
from ..hounsfield import MIN_HU, calibrate, thin
from .pixels import PixelReader
from .series import DicomSeries

POSITION_TOLERANCE_MM = 0.11
"""Some scanners round positions to a tenth of a millimetre."""
_FINEST_RESAMPLING_MM = 0.5
"""Keeps slices that nearly coincide from filling the memory with planes."""
_LONGEST_SCAN_MM = 5000
"""Twice a couch's travel."""
_CALIBRATION_SLICES = 7
"""These are read twice. Spread over the scan, some of them show the body."""


def series_volume(series: DicomSeries, source: object) -> Volume:
    """The series in HU. No more than a few slices are held beside the result."""
    count, read, samples = len(series.slices), PixelReader(series.shape), []
    sampled = np.unique(np.linspace(0, count - 1, _CALIBRATION_SLICES).astype(int))
    calibration = calibrate(np.stack([thin(read(series.slices[i])) for i in sampled]), source)

    # Each slice's offset from the first: in pixels within its plane, and in millimetres along the normal.
    axes = np.column_stack([series.pixel_steps_lps, series.normal_lps])
    offsets = np.linalg.solve(axes, (series.positions_lps - series.positions_lps[0]).T).T
    shifts, heights_mm = offsets[:, :2], offsets[:, 2]
    if np.abs(shifts * np.linalg.norm(series.pixel_steps_lps, axis=0)).max() <= POSITION_TOLERANCE_MM:
        shifts = np.zeros_like(shifts)
    if heights_mm[-1] > _LONGEST_SCAN_MM:
        raise ParotidSegError(
            f"the slices of {source} span {heights_mm[-1]:.0f} mm, so a position is wrong; export it again"
        )
    levels_mm, spacing_mm, evenly_spaced = _levels(heights_mm)
    first, last = np.floor(shifts.min(axis=0) + 0.01), np.ceil(shifts.max(axis=0) - 0.01)
    size = [*(int(length) for length in series.shape[::-1] + last - first), len(levels_mm)]
    check_size(size, source)
    index_to_lps = translation(series.positions_lps[0] + axes @ [*first, levels_mm[0]])
    index_to_lps[:3, 2::-1] = axes * [1, 1, spacing_mm]
    volume = Volume(np.empty(size[::-1], np.int16), Grid(tuple(size[::-1]), index_to_lps))

    @lru_cache(2)
    def aligned(index: int) -> np.ndarray:
        pixels = np.empty(series.shape, np.int16)
        calibration.apply(read(series.slices[index]), pixels)
        samples.append(sampled_slice(pixels))
        return shifted(pixels, shifts[index] - first, size[:2], MIN_HU) if shifts.any() else pixels

    between = np.arange(count) if evenly_spaced else np.interp(levels_mm, heights_mm, np.arange(count)).round(3)
    for plane, position in zip(volume.array, between.tolist(), strict=True):
        index, weight = int(position), position % 1
        plane[:] = np.rint((1 - weight) * aligned(index) + weight * aligned(index + 1)) if weight else aligned(index)
    check_one_picture(samples, source)
    return volume


def shifted(pixels: np.ndarray, shift_xy: np.ndarray, size_xy: list[int], fill: int) -> np.ndarray:
    """A plane of the given size, in which the first of `pixels` lies at `shift_xy`."""
    import SimpleITK as sitk

    plane = sitk.GetImageFromArray(pixels.astype(np.float32))
    plane.SetOrigin(shift_xy.tolist())
    moved = sitk.Resample(plane, size_xy, sitk.Transform(2, sitk.sitkIdentity), sitk.sitkLinear, defaultPixelValue=fill)
    return np.rint(sitk.GetArrayFromImage(moved))


def _levels(heights_mm: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """The heights of the volume's planes, their spacing, and whether they are the slices' own."""
    even, spacing_mm = np.linspace(0, heights_mm[-1], len(heights_mm), retstep=True)
    if np.abs(even - heights_mm).max() <= POSITION_TOLERANCE_MM:
        return even, float(spacing_mm), True
    # The planes coincide with the finest part of the series that is more than an odd slice or two.
    gaps_mm = np.diff(heights_mm)
    typical = np.argsort(gaps_mm, kind="stable")[len(gaps_mm) // 10]
    anchor_mm, spacing_mm = heights_mm[typical], max(gaps_mm[typical], _FINEST_RESAMPLING_MM)
    first, last = np.rint((heights_mm[[0, -1]] - anchor_mm) / spacing_mm)
    return anchor_mm + spacing_mm * np.arange(first, last + 1), float(spacing_mm), False
