"""What a DICOM object that is derived from a CT takes over from it."""

from collections.abc import Iterable

from pydicom import Dataset

from ...errors import ParotidSegError
from .file import parsing, text
from .series import DicomSeries

_REQUIRED = ("StudyInstanceUID", "FrameOfReferenceUID")
_PRESENT_EVEN_IF_EMPTY = (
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
_OPTIONAL = ("SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription")


def check_referable(series: DicomSeries) -> None:
    for file in series.slices:
        for keyword in (*_REQUIRED, "SOPInstanceUID"):
            if not text(file.header, keyword):
                raise ParotidSegError(
                    f"{file.path} has no {keyword}, so nothing can refer to it; export the CT again, or write .nrrd"
                )


def patient_and_study(series: DicomSeries, own_text: Iterable[str]) -> Dataset:
    """The CT's patient, study and frame of reference, in its character set unless `own_text` needs UTF-8."""
    source, dataset = series.slices[0].header, Dataset()
    with parsing(series.slices[0].path):
        for keyword in (*_REQUIRED, *_PRESENT_EVEN_IF_EMPTY, *_OPTIONAL):
            value = source.get(keyword)
            if value or keyword not in _OPTIONAL:
                setattr(dataset, keyword, str(value or "") if keyword.endswith("Name") else value)
    if not all(map(str.isascii, own_text)):
        dataset.SpecificCharacterSet = "ISO_IR 192"
    return dataset


def item(**elements: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset
