"""ParotidSeg's mark in DICOM: it is the description of each ROI or segment."""

import re
from pathlib import Path

from pydicom import Dataset

from ...errors import ParotidSegError
from ...sides import Side
from ..provenance import Mark, Origin, presumed
from ..structures.names import coded_side, match_side
from .file import parsing, read_whole, text

MANUFACTURER = "ParotidSeg"
CONTRIBUTION = "Added the parotid glands, giving the instance "
"""With the UID, this tells our copy of a set from what another program saves of it."""
SUFFIX = "PSeg"
"""Tells an added gland, and the copy of a set, from the original. `Parotid_L^PSeg99` still has 16 characters."""


def item_mark(dataset: Dataset, item: Dataset) -> Mark | None:
    """The mark of an ROI or a segment. Version 0.1.0 wrote none, and did not tell edited glands from its own."""
    mark = Mark.parse(text(item, "ROIDescription") or text(item, "SegmentDescription"))
    if not mark and text(dataset, "Manufacturer") == MANUFACTURER and text(dataset, "SoftwareVersions") == "0.1.0":
        return presumed(dict.fromkeys(Side, Origin.AUTOMATIC)) if declared_origin(item) is Origin.AUTOMATIC else None
    return mark


def roi_side(dataset: Dataset, roi: Dataset) -> Side | None:
    """The gland that an ROI is named as or, whatever name the user gave it, was written as."""
    name, mark = str(roi.get("ROIName") or "").strip(), item_mark(dataset, roi)
    if not (mark and len(mark.glands) == 1):
        return match_side(name)
    name = re.sub(rf"\^{SUFFIX}\d*$", "", name)
    return match_side(name) or coded_side(name, *mark.glands)


def declared_origin(item: Dataset) -> Origin | None:
    return Origin.of_dicom_term(text(item, "ROIGenerationAlgorithm") or text(item, "SegmentAlgorithmType"))


def is_approved(dataset: Dataset) -> bool:
    return text(dataset, "ApprovalStatus") == "APPROVED"


def is_own_object(path: Path) -> bool:
    """Whether ParotidSeg wrote a DICOM file, and nobody has since passed judgement on it or added a structure."""
    try:
        with parsing(path):
            dataset = read_whole(path)
            items = dataset.get("StructureSetROISequence") or dataset.get("SegmentSequence") or []
            return (
                text(dataset, "Manufacturer") == MANUFACTURER
                and _is_unjudged(dataset)
                and not predecessor_uid(dataset)
                and 0 < len(items) <= len(Side)
                and all(item_mark(dataset, item) for item in items)
            )
    except ParotidSegError:
        return False


def is_copy_of(path: Path, original: Path) -> bool:
    """Whether ParotidSeg made a file by adding to `original`, and nobody has since judged it or added a structure."""
    try:
        with parsing(path):
            copy, source = read_whole(path), read_whole(original)
            added = (copy.get("StructureSetROISequence") or [])[len(source.get("StructureSetROISequence") or []) :]
            return (
                is_unjudged_copy(copy)
                and predecessor_uid(copy) == text(source, "SOPInstanceUID")
                and all(item_mark(copy, roi) for roi in added)
            )
    except ParotidSegError:
        return False


def is_unjudged_copy(dataset: Dataset) -> bool:
    """Whether a set is an instance that ParotidSeg made by adding to another, and is still unapproved."""
    ours = CONTRIBUTION + text(dataset, "SOPInstanceUID")
    equipment = dataset.get("ContributingEquipmentSequence") or []
    return _is_unjudged(dataset) and any(text(one, "ContributionDescription") == ours for one in equipment)


def predecessor_uid(dataset: Dataset) -> str:
    items = dataset.get("PredecessorStructureSetSequence")
    return text(items[0], "ReferencedSOPInstanceUID") if items else ""


def _is_unjudged(dataset: Dataset) -> bool:
    return text(dataset, "ApprovalStatus") in ("", "UNAPPROVED")
