"""Reading one DICOM file, tolerantly and quietly."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial
from pydicom.tag import BaseTag, Tag

from ...errors import ParotidSegError
from ..listing import unreadable

CT_IMAGE_STORAGE = "1.2.840.10008.5.1.4.1.1.2"
UNDEFINED_LENGTH = 0xFFFFFFFF
_PIXEL_DATA = 0x7FE00010
_BULK = {0x30060020, 0x52009230, _PIXEL_DATA}
"""Where the long parts of structure sets, segmentations and images start."""


@dataclass(frozen=True)
class DicomFile:
    path: Path
    header: Dataset
    modality: str
    series_uid: str
    pixel_offset: int
    pixel_length: int
    """In bytes; 0 if there are no pixels, and `UNDEFINED_LENGTH` if they are compressed."""

    @property
    def is_ct_slice(self) -> bool:
        return self.modality == "CT" and "LOCALIZER" not in text(self.header, "ImageType")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Blame the file for any failure. pydicom parses lazily, raises many types, and quotes values in its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ParotidSegError, MemoryError):
        raise
    except Exception as error:
        raise unreadable(path, getattr(error, "strerror", None) or "it is truncated or corrupt") from error


def read_header(path: Path) -> DicomFile:
    pixels = [0, 0]

    def at_bulk(tag: BaseTag, vr: str | None, length: int) -> bool:
        if tag not in _BULK:
            return False
        if tag == _PIXEL_DATA:
            pixels[:] = file.tell(), length
        return True

    with parsing(path), path.open("rb") as file:
        header = read_partial(file, at_bulk, force=True)
        modality, series_uid = text(header, "Modality"), text(header, "SeriesInstanceUID")
        cut_short = _is_cut_short(header.get_item(_tag("Modality")))
        if not modality or cut_short or (modality == "CT" and not (series_uid and pixels[1])):
            raise unreadable(path)
    return DicomFile(path, header, modality, series_uid, *pixels)


def read_whole(path: Path) -> Dataset:
    """A dataset none of whose elements is cut short. Call it while `parsing`."""
    dataset = pydicom.dcmread(path, force=True)
    if any(map(_is_cut_short, dataset.elements())):
        raise unreadable(path)
    return dataset


def text(dataset: Dataset, keyword: str) -> str:
    """A code, UID or list of numbers as it is stored, or "". Skipping pydicom's conversion is many times faster."""
    element = dataset.get_item(_tag(keyword))
    value = None if element is None else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip(" \0")
    if isinstance(value, pydicom.multival.MultiValue):
        return "\\".join(map(str, value))
    return "" if value is None else str(value)


def numbers(dataset: Dataset, keyword: str) -> np.ndarray:
    """The values of a decimal or integer string."""
    stored = text(dataset, keyword)
    values = np.array(stored.split("\\") if stored else [], float)
    if not np.isfinite(values).all():
        raise ValueError(f"{keyword} is not finite")
    return values


def pixel_steps(orientation: Dataset, measures: Dataset) -> np.ndarray:
    """The LPS steps from one column to the next and from one row to the next, as two columns."""
    axes = numbers(orientation, "ImageOrientationPatient").reshape(2, 3).T
    spacing_mm, lengths = numbers(measures, "PixelSpacing").reshape(2)[::-1], np.linalg.norm(axes, axis=0)
    if min(*spacing_mm, *lengths) <= 0:
        raise ValueError("degenerate pixels")
    return axes / lengths * spacing_mm


def _is_cut_short(element: object) -> bool:
    return isinstance(element, RawDataElement) and len(element.value or b"") < element.length != UNDEFINED_LENGTH


@cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)
