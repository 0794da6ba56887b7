"""Writing the glands into a copy of an existing RT Structure Set."""

import warnings
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import RTStructureSetStorage, generate_uid

from ... import __version__
from ...sides import Side
from ...volume import Volume
from ..provenance import Mark
from ..scan import Scan
from .encoded import Encoded
from .existing_set import ExistingSet
from .file import DicomFile, numbers, parsing, text
from .identity import declare_own_text, image_reference, item, now_as
from .marks import CONTRIBUTION, MANUFACTURER, SUFFIX
from .rtstruct_writer import STAMPED, frame_reference, roi_sequences
from .series import DicomSeries

_OF_THE_ORIGINAL_ALONE = (
    "InstanceCreatorUID",
    "ReviewDate",
    "ReviewTime",
    "ReviewerName",
    "MACParametersSequence",
    "DigitalSignaturesSequence",
)
_LABEL_LENGTH, _DESCRIPTION_LENGTH = 16, 64
_WAY_TO_IMAGES = (
    ("ReferencedFrameOfReferenceSequence", "FrameOfReferenceUID"),
    ("RTReferencedStudySequence", "ReferencedSOPInstanceUID"),
    ("RTReferencedSeriesSequence", "SeriesInstanceUID"),
)


def write_copy(
    original: ExistingSet,
    path: Path,
    labels: Volume,
    scan: Scan,
    series: DicomSeries,
    names: Mapping[Side, str],
    mark: Mark,
) -> None:
    theirs, instance_uid = original.dataset, generate_uid(None)
    with warnings.catch_warnings(action="ignore"):  # About the CT's own values, which they quote.
        ours = roi_sequences(labels, scan, series, names, mark, original.free_numbers())
    with parsing(original.path):
        copy = Encoded.of_file(original.path.read_bytes(), theirs.get("SpecificCharacterSet") or "")
        _list_images(copy, theirs, series, ours)
        ours.ContributingEquipmentSequence = [_contribution(instance_uid)]
        declare_own_text(ours, theirs)
        for sequence in ours:
            copy.append(sequence.keyword, list(sequence.value))
        identity = item(
            SOPInstanceUID=instance_uid,
            SeriesInstanceUID=generate_uid(None),
            SeriesDescription=_extended(text(theirs, "SeriesDescription"), _DESCRIPTION_LENGTH),
            StructureSetLabel=_extended(text(theirs, "StructureSetLabel"), _LABEL_LENGTH),
            ApprovalStatus="UNAPPROVED",
            PredecessorStructureSetSequence=[
                item(ReferencedSOPClassUID=RTStructureSetStorage, ReferencedSOPInstanceUID=original.uid)
            ],
            **now_as(*STAMPED, now=_now_in_zone_of(theirs)),
        )
        copy.remove(*_OF_THE_ORIGINAL_ALONE)
        copy.update(identity)
    copy.save(path, RTStructureSetStorage, instance_uid)


def _extended(label: str, length: int) -> str:
    """Another label, which recalls the old one if that can be cut without knowing its encoding."""
    stem, found, count = label.rpartition(f"+{SUFFIX}")
    if found and (count.isdecimal() or not count):
        ending = f"+{SUFFIX}{int(count or 1) + 1}"
    else:
        stem, ending = label, f"+{SUFFIX}"
    return (stem if stem and stem.isascii() and stem.isprintable() else "Copy")[: length - len(ending)] + ending


def _now_in_zone_of(dataset: Dataset) -> datetime:
    """An object that states an offset from UTC gives all its times in that zone."""
    try:
        return datetime.now(datetime.strptime(text(dataset, "TimezoneOffsetFromUTC"), "%z").tzinfo)
    except ValueError:
        return datetime.now()


def _contribution(instance_uid: str) -> Dataset:
    """The manufacturer of the set stays, since that program wrote most of it, and may look for its name."""
    purpose = item(CodeValue="109103", CodingSchemeDesignator="DCM", CodeMeaning="Modifying Equipment")
    return item(
        Manufacturer=MANUFACTURER,
        SoftwareVersions=__version__,
        ContributionDescription=CONTRIBUTION + instance_uid,
        PurposeOfReferenceCodeSequence=[purpose],
    )


def _list_images(copy: Encoded, theirs: Dataset, series: DicomSeries, ours: Dataset) -> None:
    """Complete the set's list of frame, study, series and slices, so that it has each slice of our contours."""
    whole = frame_reference(series)
    for sequence, key in _WAY_TO_IMAGES:
        (whole,) = whole[sequence].value
        items = list(theirs.get(sequence) or [])
        # The series first, since many programs give its study a wrong UID.
        index = next((n for n, one in enumerate(items) if _holds(one, series.uid)), None)
        if index is None:
            index = next((n for n, one in enumerate(items) if text(one, key) == text(whole, key)), None)
        if index is None:
            copy.append(sequence, [whole])
            return
        copy, theirs = copy.items(sequence)[index], items[index]
    listed = _images(theirs)
    used = {
        image
        for drawing in ours.ROIContourSequence
        for contour in drawing.get("ContourSequence", [])
        for image in _images(contour)
    }
    missing = [
        file
        for file in series.slices
        if not listed or (_image(file) in used and listed.isdisjoint([_image(file), (_image(file)[0], None)]))
    ]
    if missing:
        copy.append("ContourImageSequence", list(map(image_reference, missing)))


def _holds(reference: Dataset, series_uid: str) -> bool:
    inner = reference.get("RTReferencedStudySequence") or reference.get("RTReferencedSeriesSequence") or []
    return text(reference, "SeriesInstanceUID") == series_uid or any(_holds(one, series_uid) for one in inner)


def _image(file: DicomFile) -> tuple[str, int | None]:
    return text(file.header, "SOPInstanceUID"), file.frame


def _images(holder: Dataset) -> set[tuple[str, int | None]]:
    """A reference without a frame number stands for all the frames."""
    return {
        (text(image, "ReferencedSOPInstanceUID"), frame)
        for image in holder.get("ContourImageSequence") or []
        for frame in numbers(image, "ReferencedFrameNumber").astype(int).tolist() or [None]
    }
