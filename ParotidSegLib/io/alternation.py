"""Noticing, from the voxels alone, that a stack of slices alternates between passes or phases."""

from collections.abc import Sequence

import numpy as np

from ..errors import ParotidSegError

_SAMPLES_PER_AXIS = 64
"""Enough to see that a head has moved, at little cost beside reading the slice."""
_MOST_PASSES = 4
"""Each more costs a comparison a slice. In DICOM, the headers show more."""
_MARGIN = 1.1
"""How much more a slice must differ from the next than from a later one. Noise alone gives about 1."""
_WINDOW, _ODD_SLICES = 12, 6
"""So many odd slices among so many. 156 real scans, sliced along each axis, had at most 3."""


def sampled_slice(hu: np.ndarray) -> np.ndarray:
    rows, columns = (max(1, length // _SAMPLES_PER_AXIS) for length in hu.shape)
    return hu[::rows, ::columns].astype(np.int16)


def check_one_picture(samples: Sequence[np.ndarray], source: object) -> None:
    """In one pass a slice is most like the next. Among interleaved passes it is most like the next of its own."""
    stack, changes = np.array(samples), np.full((_MOST_PASSES, len(samples)), np.inf)
    for lag, row in enumerate(changes[: len(stack) - 1], start=1):
        row[lag:] = np.abs(stack[lag:] - stack[:-lag]).sum(axis=(1, 2), dtype=np.int32) / stack[0].size
    is_odd = changes[0] > _MARGIN * changes[1:].min(axis=0) + 1
    if np.convolve(is_odd, np.ones(_WINDOW, int)).max() >= _ODD_SLICES:
        raise several_passes(source, "its slices alternate between different pictures of the patient")


def several_passes(source: object, sign: str) -> ParotidSegError:
    return ParotidSegError(f"{source} holds several phases or passes in one series: {sign}; export one of them")
