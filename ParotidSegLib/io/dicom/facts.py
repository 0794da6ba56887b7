"""What a header says of its patient and its series."""

import re

from pydicom import Dataset

from ...people import Giveaways, Person
from .file import DicomFile, parsing, text


def person_of(file: DicomFile) -> Person:
    keywords = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "IssuerOfPatientID")
    return Person(*(_decoded(file, keyword) for keyword in keywords))


def other_numbers(file: DicomFile) -> list[str]:
    """What else a clinic could look the patient up by."""
    return [text(file.header, "AccessionNumber"), *text(file.header, "OtherPatientIDs").split("\\")]


def date_of(file: DicomFile) -> str:
    """As 2026-01-31, or empty."""
    for keyword in ("SeriesDate", "StudyDate", "AcquisitionDate", "ContentDate"):
        if date := re.fullmatch(r"([12]\d{3})[-.]?(\d\d)[-.]?(\d\d)", text(file.header, keyword)):
            return "-".join(date.groups())
    return ""


def description_of(file: DicomFile) -> str:
    """Without the patient's name or numbers, which some clinics type into it."""
    description = _decoded(file, "SeriesDescription") or _decoded(file, "StudyDescription")
    printable = "".join(letter if letter.isprintable() else " " for letter in description)
    return Giveaways([person_of(file)], other_numbers(file)).hidden_in(printable)


def _decoded(file: DicomFile, keyword: str) -> str:
    """In the file's character set. A copy is decoded, since the slices of a series are compared by their bytes."""
    if (stored := text(file.header, keyword)).isascii() and "\x1b" not in stored:
        return stored
    elements = (file.header.get_item(name) for name in ("SpecificCharacterSet", keyword))
    with parsing(file.path):
        return str(Dataset({one.tag: one for one in elements if one is not None})[keyword].value).strip()
