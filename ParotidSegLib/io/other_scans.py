"""Noticing a second CT among the image files beside a scan."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import ParotidSegError
from ..volume import SKIN_HU, Volume
from .file_roles import suggests_contours
from .hounsfield import NotCT
from .images.ct import as_ct
from .images.image_file import read_volume, stored_type

_COPY_TOLERANCE_HU = 2
"""Rounding. Two scans of one patient differ by their noise, which is several times this."""
_COPY_SHARE = 0.9
"""Leaves room for a copy whose face was blanked or whose bone was clipped."""


def another_ct(likely: Sequence[Path], original: Volume | None = None) -> Path | None:
    """The first image that is a CT, and no copy of `original`. One that cannot be read is a fault: it might be."""
    for path in likely:
        with suppress(NotCT):
            if stored_type(path).itemsize > 1:  # Spares reading most masks.
                volume = as_ct(read_volume(path), path)
                if not (original and _is_copy(volume, original)):
                    return path
    return None


def misnamed_ct(unlikely: Sequence[Path], original: Volume, folder: Path) -> Path | None:
    """The same for images that are named as a dose or an MR, as `low dose.nii` is. These need not be readable."""
    for path in unlikely:
        with suppress(ParotidSegError):
            if not suggests_contours(str(path.relative_to(folder))) and another_ct([path], original):
                return path
    return None


def _is_copy(copy: Volume, original: Volume) -> bool:
    """Whether the body has the original's values at the same places, as after converting, cropping or resampling."""
    sample = copy[tuple(slice(None, None, max(1, length // 32)) for length in copy.grid.shape)]
    errors_hu = np.abs(original.resampled(sample.grid) - sample.array)[sample.array > SKIN_HU]
    return np.count_nonzero(errors_hu <= _COPY_TOLERANCE_HU) >= _COPY_SHARE * errors_hu.size
