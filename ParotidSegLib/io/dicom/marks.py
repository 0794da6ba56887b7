"""ParotidSeg's mark in DICOM: it is the description of each ROI or segment."""

from pathlib import Path

from pydicom import Dataset

from ...errors import ParotidSegError
from ...sides import Side
from ..provenance import Mark, Origin, presumed
from .file import parsing, read_whole, text

MANUFACTURER = "ParotidSeg"


def item_mark(dataset: Dataset, item: Dataset) -> Mark | None:
    """The mark of an ROI or a segment. Version 0.1.0 wrote none, and did not tell edited glands from its own."""
    mark = Mark.parse(text(item, "ROIDescription") or text(item, "SegmentDescription"))
    if not mark and text(dataset, "Manufacturer") == MANUFACTURER and text(dataset, "SoftwareVersions") == "0.1.0":
        return presumed(dict.fromkeys(Side, Origin.AUTOMATIC)) if declared_origin(item) is Origin.AUTOMATIC else None
    return mark


def marked_side(mark: Mark | None) -> Side | None:
    """The gland that an ROI was written as, whatever name the user gave it."""
    return next(iter(mark.glands)) if mark and len(mark.glands) == 1 else None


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
                and text(dataset, "ApprovalStatus") in ("", "UNAPPROVED")
                and 0 < len(items) <= len(Side)
                and all(item_mark(dataset, item) for item in items)
            )
    except ParotidSegError:
        return False
