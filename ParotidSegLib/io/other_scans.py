"""Finding the CTs among the image files of a case."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import ParotidSegError
from ..volume import SKIN_HU, Volume
from .file_roles import holds_labels, is_other_modality, suggests_contours
from .hounsfield import NotCT
from .images.ct import as_ct
from .images.image_file import read_volume, stored_type
from .listing import stem

_COPY_TOLERANCE_HU = 2
"""Rounding. Two scans of one patient differ by their noise, which is several times this."""
_COPY_SHARE = 0.9
"""Leaves room for a copy whose face was blanked or whose bone was clipped."""


def likely_scans(images: Sequence[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """Those that have to be read, and the CTs among those that are named as contours, a dose or an MR.

    So a name never hides a CT, as that of `low dose.nii` might. It only excuses an image that cannot be read.
    """
    doubts = {}
    for path in images:
        labels = suggests_contours(str(path.relative_to(folder))) and holds_labels(path)
        if not labels:
            doubts[path] = (labels is None, is_other_modality(stem(path).removeprefix(folder.name)))
    least = min(doubts.values(), default=None)
    likely = [path for path in doubts if doubts[path] == least]
    return likely, [path for path in doubts if doubts[path] != least and _is_ct(path)]


def another_ct(likely: Sequence[Path], original: Volume | None = None) -> Path | None:
    """The first image that is a CT, and no copy of `original`. One that cannot be read is a fault: it might be."""
    for path in likely:
        with suppress(NotCT):
            if stored_type(path).itemsize > 1:  # Spares reading most masks.
                volume = as_ct(read_volume(path), path)
                if not (original and _is_copy(volume, original)):
                    return path
    return None


def _is_ct(path: Path) -> bool:
    try:
        return bool(another_ct([path]))
    except ParotidSegError:
        return False


def _is_copy(copy: Volume, original: Volume) -> bool:
    """Whether the body has the original's values at the same places, as after converting, cropping or resampling."""
    sample = copy[tuple(slice(None, None, max(1, length // 32)) for length in copy.grid.shape)]
    errors_hu = np.abs(original.resampled(sample.grid) - sample.array)[sample.array > SKIN_HU]
    return np.count_nonzero(errors_hu <= _COPY_TOLERANCE_HU) >= _COPY_SHARE * errors_hu.size
