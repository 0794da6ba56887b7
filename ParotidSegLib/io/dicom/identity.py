"""What a DICOM object that is derived from a CT takes over from it."""

from collections.abc import Iterable
from datetime import datetime

from pydicom import DataElement, Dataset, config
from pydicom.charset import python_encoding
from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR, PersonName

from ...errors import ParotidSegError
from .file import CT_IMAGE_STORAGE, DicomFile, parsing, read_header, text
from .series import DicomSeries

_REQUIRED = ("StudyInstanceUID", "FrameOfReferenceUID")
PATIENT_AND_STUDY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "PositionReferenceIndicator",
)
"""These must be present even if they are empty."""
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_UTF_8 = "ISO_IR 192"


def check_referable(series: DicomSeries) -> None:
    for file in series.slices:
        for keyword in (*_REQUIRED, "SeriesInstanceUID", "SOPInstanceUID"):
            if not text(file.header, keyword):
                raise ParotidSegError(
                    f"{file.path} has no {keyword}, so nothing can refer to it; export the CT again, or write .nrrd"
                )


def adopt_identity(dataset: Dataset, series: DicomSeries) -> None:
    """Give a finished object the CT's patient, study and frame of reference, byte for byte.

    A planning system matches patients by those bytes, and many do not fit the character set that the CT declares.
    """
    path = series.slices[0].path
    source = read_header(path).header  # Afresh, because pydicom forgets the bytes of a value that has been looked at.
    tags = {*map(Tag, (*_REQUIRED, *PATIENT_AND_STUDY)), *(Tag(key) for key in _OPTIONAL if key in source)}
    stored = {tag: getattr(source.get_item(tag), "value", None) or b"" for tag in tags}
    for tag in (*tags, Tag("SpecificCharacterSet")):
        dataset.pop(tag, None)
    with parsing(path):
        if declared := source.get("SpecificCharacterSet"):
            dataset.SpecificCharacterSet = declared
        identity_is_ascii = all(value.isascii() and b"\x1b" not in value for value in stored.values())
        if identity_is_ascii and not all(map(str.isascii, _texts(dataset.iterall()))):
            dataset.SpecificCharacterSet = _UTF_8
        declare_own_text(dataset, dataset)
        for tag, value in stored.items():
            dataset[tag] = _verbatim(tag, value)


def image_reference(file: DicomFile) -> Dataset:
    """The item by which a contour refers to a slice, or to a frame of a multi-frame CT."""
    return item(
        ReferencedSOPClassUID=file.sop_class or CT_IMAGE_STORAGE,
        ReferencedSOPInstanceUID=text(file.header, "SOPInstanceUID"),
        **({"ReferencedFrameNumber": file.frame} if file.frame else {}),
    )


def now_as(*prefixes: str, now: datetime | None = None) -> dict[str, str]:
    """Elements such as SeriesDate and SeriesTime, for each start of a keyword."""
    now = now or datetime.now()
    return {
        prefix + ending: now.strftime(form)
        for prefix in prefixes
        for ending, form in (("Date", "%Y%m%d"), ("Time", "%H%M%S"))
    }


def item(**elements: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def _texts(elements: Iterable[DataElement]) -> list[str]:
    return [str(element.value) for element in elements if element.VR in CUSTOMIZABLE_CHARSET_VR]


def declare_own_text(dataset: Dataset, holder: Dataset) -> None:
    """An item whose text the character set of `holder` cannot hold declares UTF-8 for itself."""
    codec = python_encoding.get(text(holder, "SpecificCharacterSet") or "none", "ascii")
    for inner in (inner for element in dataset.iterall() if element.VR == "SQ" for inner in element.value):
        if any(value.encode(codec, "replace").decode(codec) != value for value in _texts(inner)):
            inner.SpecificCharacterSet = _UTF_8


def _verbatim(tag: int, value: bytes) -> DataElement:
    vr = dictionary_VR(tag)
    if vr == "PN":
        return DataElement(tag, vr, PersonName(value, validation_mode=config.IGNORE), already_converted=True)
    as_text = value.decode("latin-1").rstrip(" \0")
    return DataElement(tag, vr, value if vr in CUSTOMIZABLE_CHARSET_VR else as_text, already_converted=True)
