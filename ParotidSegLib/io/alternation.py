"""Noticing, from the voxels alone, that a stack of slices alternates between passes or phases."""

from collections import deque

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


class AlternationCheck:
    """In one pass a slice is most like the next. Among interleaved passes it is most like the next of its own."""

    def __init__(self, source: object) -> None:
        self._source = source
        self._recent: deque[np.ndarray] = deque(maxlen=_MOST_PASSES + 1)
        self._odd: deque[bool] = deque(maxlen=_WINDOW)

    def add(self, hu: np.ndarray) -> None:
        """Take the next slice."""
        rows, columns = (max(1, length // _SAMPLES_PER_AXIS) for length in hu.shape)
        self._recent.appendleft(hu[::rows, ::columns].astype(np.int16))
        latest, *earlier = self._recent
        if len(earlier) > 1:
            nearest, *further = np.abs(np.array(earlier) - latest).mean(axis=(1, 2))
            self._odd.append(nearest > _MARGIN * min(further) + 1)
            if sum(self._odd) >= _ODD_SLICES:
                raise several_passes(self._source, "its slices alternate between different pictures of the patient")


def several_passes(source: object, sign: str) -> ParotidSegError:
    return ParotidSegError(f"{source} holds several phases or passes in one series: {sign}; export one of them")
