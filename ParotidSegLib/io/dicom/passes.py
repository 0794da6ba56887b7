"""Noticing, from their headers, that the slices of a series belong to several passes or phases."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..alternation import several_passes
from .file import DicomFile, text

_PASS_LABELS = (
    "AcquisitionNumber",
    "AcquisitionTime",
    "ConvolutionKernel",
    "FrameAcquisitionNumber",
    "NominalPercentageOfCardiacPhase",
    "NominalPercentageOfRespiratoryPhase",
    "StackID",
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
)
"""Any of these may change along one pass, as an axial scan's do at each turn, but no value comes back."""
_STRAY_SLICES = 2
"""A range may overlap the one before and the one after by a slice each."""
_MOST_PHASES = 10
_NUMBERS_IN_STEP = 8
"""Shuffled instance numbers do not keep so many steps by chance."""


def check_one_pass(slices: Sequence[DicomFile], source: object) -> None:
    """Refuse slices, in order of position, among which passes overlap. Passes that abut are one scan."""
    for keyword in _PASS_LABELS:
        places = defaultdict(list)
        for index, file in enumerate(slices):
            places[text(file.header, keyword)].append(index)
        if any(own[-1] + 1 - own[0] - len(own) > _STRAY_SLICES for label, own in places.items() if label):
            raise several_passes(source, f"slices that differ in {keyword} lie between each other")
    # Some anonymisers give each slice a frame of its own, which says nothing.
    frames = Counter(text(file.header, "FrameOfReferenceUID") for file in slices)
    if sum(count > _STRAY_SLICES for count in frames.values()) > 1:
        raise several_passes(source, "its slices have different frames of reference")
    numbers = [text(file.header, "InstanceNumber") for file in slices]
    if all(map(str.isdecimal, numbers)) and _numbers_interleave(np.array(numbers, float)):
        raise several_passes(source, "two runs of instance numbers lie between each other")


def _numbers_interleave(numbers: np.ndarray) -> bool:
    """Whether, for a stretch, the next number is always two slices on, or always three, and so on."""
    for lag in range(2, min(_MOST_PHASES, len(numbers) - _NUMBERS_IN_STEP) + 1):
        in_step = np.abs(numbers[lag:] - numbers[:-lag]) == 1
        if np.convolve(in_step, np.ones(_NUMBERS_IN_STEP)).max() == _NUMBERS_IN_STEP:
            return True
    return False
