"""The structures of DICOM files, checked to belong to the scan."""

from collections.abc import Sequence

from ...errors import ParotidSegError
from ...privacy import quoted
from ..scan import Scan
from ..structures.structure import Structure
from .file import DicomFile, parsing, read_whole
from .rtstruct_reader import read_structure_set
from .seg_reader import read_segmentation
from .series import contour_files, drawn_on, references


def dicom_structures(headers: Sequence[DicomFile], scan: Scan) -> list[Structure]:
    """Those of every RTSTRUCT and SEG that was drawn on the scan. It is a fault if all were drawn on another."""
    files = contour_files(headers)
    own = [file for file in files if scan.series is None or drawn_on(file, scan.series.slices[0])]
    foreign = None if own else next(filter(has_contours, files), None)
    if foreign and scan.series is not None:
        series_uids, frame_uids = references(foreign)
        kind, theirs, ours = (
            ("series", series_uids, scan.series.uid)
            if series_uids
            else ("frame of reference", frame_uids, scan.series.frame_uid)
        )
        raise ParotidSegError(
            f"{foreign.path} belongs to {kind} {quoted(', '.join(sorted(theirs)))}, but the CT in "
            f"{scan.files[0].parent} is {kind} {quoted(ours)}; export the structures with the CT "
            "that they were drawn on"
        )
    readers = {"RTSTRUCT": read_structure_set, "SEG": read_segmentation}
    return [structure for file in own for structure in readers[file.modality](file.path, scan)]


def has_contours(file: DicomFile) -> bool:
    if file.modality != "RTSTRUCT":
        return True
    with parsing(file.path):
        return any(item.get("ContourSequence") for item in read_whole(file.path).get("ROIContourSequence") or [])
