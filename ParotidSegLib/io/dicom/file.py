"""One DICOM file: what it is, and reading it tolerantly and quietly."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import read_partial
from pydicom.tag import BaseTag, Tag

from ...errors import ParotidSegError
from ..listing import unreadable, unsupported
from ..zips import open_start

CT_IMAGE_STORAGE = "1.2.840.10008.5.1.4.1.1.2"
UNDEFINED_LENGTH = 0xFFFFFFFF
_PIXEL_DATA = 0x7FE00010
_BULK = {0x30060020, 0x52009230, _PIXEL_DATA}
"""Where the long parts of structure sets, multi-frame objects and images start."""
_MULTI_FRAME_CT = (uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
_MODALITIES = {
    **dict.fromkeys((CT_IMAGE_STORAGE, *_MULTI_FRAME_CT), "CT"),
    uid.RTStructureSetStorage: "RTSTRUCT",
    uid.RTDoseStorage: "RTDOSE",
    uid.RTPlanStorage: "RTPLAN",
    uid.RTIonPlanStorage: "RTPLAN",
    uid.SegmentationStorage: "SEG",
    uid.SurfaceSegmentationStorage: "surface SEG",
}
"""The class says what an object is more surely than its Modality, which may be missing or be its source's."""
_STANDARD_CLASS = "1.2.840.10008."
_NOT_A_SLICE = re.compile(r"LOCALIZER|SCOUT|TOPOGRAM|SURVIEW|SCREEN ?SAVE|DOSE[ _]?(INFO|REPORT)|\bPROT\b")
"""What vendors put in the ImageType of scouts, screenshots and dose pages."""


@dataclass(frozen=True, eq=False)
class DicomFile:
    path: Path
    header: Dataset
    sop_class: str
    modality: str
    series_uid: str
    transfer_syntax: str
    """Empty if there is no file meta."""
    big_endian: bool
    frame_count: int
    pixel_offset: int
    pixel_length: int
    """In bytes; 0 if there are no pixels, and `UNDEFINED_LENGTH` if they are compressed."""
    frame: int | None = None
    """Counted from 1, where this stands for one frame of a multi-frame file."""

    @property
    def is_multi_frame(self) -> bool:
        return self.sop_class in _MULTI_FRAME_CT or self.frame_count > 1

    @property
    def is_capture(self) -> bool:
        return self.sop_class.startswith(uid.SecondaryCaptureImageStorage)

    @property
    def is_ct_slice(self) -> bool:
        """Whether it may be a part of a CT volume, or all of one."""
        image_type = text(self.header, "ImageType")
        if self.modality != "CT" or _NOT_A_SLICE.search(image_type):
            return False
        if self.sop_class in _MULTI_FRAME_CT:
            return True
        of_another_class = self.sop_class.startswith(_STANDARD_CLASS) and self.sop_class != CT_IMAGE_STORAGE
        in_colour = text(self.header, "PhotometricInterpretation").startswith(("RGB", "YBR", "PALETTE"))
        if not self.pixel_length or in_colour or (of_another_class and not self.is_capture):
            return False
        placed = text(self.header, "ImageOrientationPatient") and text(self.header, "ImagePositionPatient")
        return bool(placed) or not (self.is_capture or "SECONDARY" in image_type)

    @property
    def kind(self) -> str:
        """In words, what an object that is no CT slice is."""
        if self.modality == "CT" and self.pixel_length:
            return "CT scouts, or pictures without an orientation to tell left and right by"
        known = self.modality not in ("", "CT") and self.modality.isascii() and self.modality.isprintable()
        return self.modality if known else "objects that are not images"


class _UnreadTrait(Exception):
    """Raised while `parsing`, which knows the file."""


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Blame the file for any failure. pydicom parses lazily, raises many types, and quotes values in its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ParotidSegError, MemoryError):
        raise
    except _UnreadTrait as trait:
        raise unsupported(path, str(trait), "export it again as standard DICOM") from None
    except Exception as error:
        raise unreadable(path, getattr(error, "strerror", None) or "it is truncated or corrupt") from error


def read_header(path: Path, *, with_frames: bool = False) -> DicomFile:
    """All before the bulk data. What is known to be neither CT nor contours need not be whole."""
    pixels, stops = [0, 0], {_PIXEL_DATA} if with_frames else _BULK

    def at_bulk(tag: BaseTag, vr: str | None, length: int) -> bool:
        if tag not in stops:
            return False
        pixels[:] = (file.tell(), length) if tag == _PIXEL_DATA else (file.tell(), 0)
        return True

    with parsing(path), open_start(path) as file:
        header = read_partial(file, at_bulk, force=True)
        meta, modality = header.file_meta, text(header, "Modality")
        telling = [header.get_item(_tag("SOPClassUID")), header.get_item(_tag("Modality"))]
        sop_class = text(header, "SOPClassUID") or text(meta, "MediaStorageSOPClassUID")
        if not len(header) or any(map(_is_cut_short, telling)) or not (sop_class or modality):
            raise unreadable(path)
        if modality in ("", "CT", "SEG", "OT"):
            modality = _MODALITIES.get(sop_class, modality)
        must_have_pixels = modality == "CT" and (sop_class in _MODALITIES or not sop_class)
        if must_have_pixels and not pixels[1] and (with_frames or not pixels[0]):
            raise unreadable(path, "it has no pixel data, so it is truncated or was exported without")
        return DicomFile(
            path,
            header,
            sop_class,
            modality,
            text(header, "SeriesInstanceUID"),
            text(meta, "TransferSyntaxUID"),
            big_endian=any(isinstance(element, RawDataElement) and not element.is_little_endian for element in telling),
            frame_count=int(text(header, "NumberOfFrames") or 1) or 1,
            pixel_offset=pixels[0],
            pixel_length=pixels[1],
        )


def series_of_damaged(path: Path) -> str:
    """The UID of the series, if a file is whole that far."""
    tag = _tag("SeriesInstanceUID")
    with suppress(ParotidSegError), parsing(path), open_start(path) as file:
        header = read_partial(file, lambda found, *_: found > tag, force=True)
        return "" if _is_cut_short(header.get_item(tag)) else text(header, "SeriesInstanceUID")
    return ""


def read_whole(path: Path) -> Dataset:
    """A dataset none of whose elements is cut short. Call it while `parsing`."""
    with path.open("rb") as file:
        dataset = pydicom.dcmread(file, force=True)
    if any(map(_is_cut_short, dataset.elements())):
        raise unreadable(path)
    return dataset


def save(path: Path, dataset: Dataset, transfer_syntax: str) -> None:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.file_meta.TransferSyntaxUID = uid.UID(transfer_syntax or uid.ImplicitVRLittleEndian)
    if pydicom.__version__.startswith("2."):
        pydicom.dcmwrite(path, dataset, write_like_original=False)
    else:
        pydicom.dcmwrite(path, dataset, enforce_file_format=True)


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
    if "," in stored:
        raise _UnreadTrait(f"its {keyword} has decimal commas")
    values = np.array(stored.split("\\") if stored else [], float)
    if not np.isfinite(values).all():
        raise ValueError(f"{keyword} is not finite")
    return values


def short(dataset: Dataset, keyword: str) -> int:
    """A 16-bit number that must be there, again without pydicom's conversion."""
    element = dataset.get_item(_tag(keyword))
    if isinstance(element, RawDataElement) and element.value and len(element.value) == 2:
        return int.from_bytes(element.value, "little" if element.is_little_endian else "big")
    return int(dataset[keyword].value)


def pixel_steps(orientation: Dataset, measures: Dataset) -> np.ndarray:
    """The LPS steps from one column to the next and from one row to the next, as two columns."""
    if not numbers(orientation, "ImageOrientationPatient").any():
        raise _UnreadTrait("it has no ImageOrientationPatient, so left and right are unknown")
    if not numbers(measures, "PixelSpacing").any():
        raise _UnreadTrait("it has no PixelSpacing")
    axes = numbers(orientation, "ImageOrientationPatient").reshape(2, 3).T
    spacing_mm, lengths = numbers(measures, "PixelSpacing").reshape(2)[::-1], np.linalg.norm(axes, axis=0)
    if min(*spacing_mm, *lengths) <= 0:
        raise ValueError("degenerate pixels")
    return axes / lengths * spacing_mm


def position_lps(dataset: Dataset) -> np.ndarray:
    """The centre of the first pixel."""
    if not (position := numbers(dataset, "ImagePositionPatient")).size:
        raise _UnreadTrait("it has no ImagePositionPatient")
    return position.reshape(3)


def _is_cut_short(element: object) -> bool:
    return isinstance(element, RawDataElement) and len(element.value or b"") < element.length != UNDEFINED_LENGTH


@cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)
