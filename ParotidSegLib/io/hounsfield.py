"""Recognising CT values, and turning them into true Hounsfield units."""

from dataclasses import dataclass

import numpy as np

from ..errors import ParotidSegError

MIN_HU = -1024
MAX_HU = 3071
"""The range of a 12-bit scanner, to which every scan is clipped. Padding becomes the lowest value."""
_PADDING_BELOW = -1100
"""Lower than noisy air, and higher than any scanner's padding."""
_SAMPLES_PER_AXIS = 40
"""Enough to find air and tissue, and few enough to take no time."""


class NotCT(ParotidSegError):
    """The image is whole, but holds something else."""


@dataclass(frozen=True)
class Calibration:
    offset: int = 0
    """What was added to the Hounsfield units."""
    padding: float | None = None
    """A padding value that would pass for metal. Low ones are simply clipped to air."""

    def apply(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write `values` as HU into the int16 array `out`, which may be the same array."""
        if self.padding is not None:
            values = np.where(values == self.padding, np.nan, values)
        if self.offset or values.dtype.kind != "i":
            values = np.fmax(np.rint(values.astype(np.float32) - self.offset), MIN_HU)
        np.clip(values, values.dtype.type(MIN_HU), values.dtype.type(MAX_HU), out=out, casting="unsafe")


def thin(voxels: np.ndarray) -> np.ndarray:
    """An even sample of an array that starts at its first corner."""
    return voxels[tuple(slice(None, None, max(1, length // _SAMPLES_PER_AXIS)) for length in voxels.shape)]


def calibrate(sample: np.ndarray, source: object) -> Calibration:
    """Judge from a thinned volume how its values are stored, or refuse it."""
    corner = float(np.median(sample[:, 0, 0]))
    padding = corner if corner > MAX_HU else None
    values = sample.astype(np.float32).ravel()
    padded = np.count_nonzero(values < _PADDING_BELOW)
    values = values[(values >= _PADDING_BELOW) & (values != (padding or np.nan))]

    def count(low: float, high: float) -> int:
        return int(np.count_nonzero((values >= low) & (values <= high)))

    if count(_PADDING_BELOW, -500) > 0.0005 * values.size:
        return Calibration(0, padding)
    shifted_tissue = count(860, 1140)
    if shifted_tissue > 0.5 * count(500, np.inf) and shifted_tissue > 3 * count(400, 700):
        return Calibration(_offset(values[np.abs(values) <= 60], source), padding)
    if padded and count(-150, 150) > 0.5 * values.size:
        return Calibration(0, padding)
    raise NotCT(
        f"{source} is not a CT: its values are not Hounsfield units, which have air near -1000 and soft tissue near 0; "
        "give the planning CT, without a window or normalisation"
    )


def _offset(air: np.ndarray, source: object) -> int:
    """Tell HU + 1000 from HU + 1024 by the air. Zeros say nothing: both forms clip and pad to zero."""
    measured = air[air != 0]
    if measured.size > 0.1 * air.size:
        if np.mean(measured < 0) > 0.25:
            return 1000
        if np.mean(np.abs(measured - 24) <= 12) > 0.6:
            return 1024
    raise ParotidSegError(
        f"{source} holds Hounsfield units with an offset of 1000 or 1024, and its air does not show which; "
        "subtract the offset, or give the original DICOM series"
    )
