"""The structure set that the glands are added to: whether it is the scan's, and what is still free in it."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from pydicom import Dataset

from ...errors import ParotidSegError
from ...privacy import quoted
from ...sides import Side
from ..listing import is_dicom, unreadable
from ..scan import Scan
from ..structures.names import folded
from .file import parsing, read_header, read_whole, text
from .marks import SUFFIX, is_own_object, is_unjudged_copy, predecessor_uid, roi_side
from .series import DicomSeries, references

TG263_LENGTH = 16
"""Planning systems may cut a name here, and none tells names apart by letter case."""
_LARGEST_NUMBER = 2**31 - 1


class ExistingSet:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise ParotidSegError(f"there is no file {path} to add to; give the RTSTRUCT that the plan uses")
        self.path = path
        if not is_dicom(path) or (file := read_header(path)).modality != "RTSTRUCT":
            raise ParotidSegError(f"{path} is not an RT Structure Set, so nothing can be added to it; give an RTSTRUCT")
        self.series_uids, self.frame_uids = references(file)
        with parsing(path):
            self.dataset = read_whole(path)
            self.rois = list(self.dataset.get("StructureSetROISequence") or [])
            self.frame_uids |= {text(roi, "ReferencedFrameOfReferenceUID") for roi in self.rois} - {""}
        self.uid = text(self.dataset, "SOPInstanceUID")
        if not self.uid or (self.rois and "ROIContourSequence" not in self.dataset):
            raise unreadable(path)

    def check_belongs(self, series: DicomSeries) -> None:
        if other := self.other_owner(series):
            raise ParotidSegError(
                f"{self.path} belongs to {other}, so the glands cannot be added to it; "
                "give the structure set that was drawn on this CT"
            )

    def other_owner(self, series: DicomSeries) -> str:
        """In words, what the set belongs to if not to this series. Series may share a frame, as 4D phases do."""
        ct = series.slices[0].header
        for kind, theirs, ours in (
            ("series", self.series_uids, series.uid),
            ("frame of reference", self.frame_uids, series.frame_uid),
        ):
            if theirs and ours not in theirs:
                return f"{kind} {quoted(', '.join(sorted(theirs)))}, but the CT is {kind} {quoted(ours)}"
        if len({text(self.dataset, "PatientID"), text(ct, "PatientID")} - {""}) > 1:
            with parsing(self.path):
                if self.dataset.PatientID != ct.PatientID:  # The two may differ in character set alone.
                    return "another patient ID than the CT's"
        if self.series_uids:
            return ""
        with parsing(self.path):
            images = {
                text(image, "ReferencedSOPInstanceUID")
                for contour in self._contours()
                for image in contour.get("ContourImageSequence") or []
            } - {""}
        if images.intersection(text(file.header, "SOPInstanceUID") for file in series.slices):
            return ""
        if images:
            return "another series, whose slices its contours refer to"
        return "" if self.frame_uids else "no series or frame of reference that it names"

    def free_names(self, names: Mapping[Side, str]) -> dict[Side, str]:
        """A name stays unless it is taken. TG-263's own is also given up where the set has that gland by any name."""
        with parsing(self.path):
            taken = [str(roi.get("ROIName") or "").strip() for roi in self.rois]
            present = {roi_side(self.dataset, roi) for roi in self.rois}
        free = dict(names)
        for side, name in names.items():
            if _clashes(name, taken) or (name == side.structure_name and side in present):
                others = [*taken, *(other for key, other in free.items() if key is not side)]
                free[side] = next(new for new in _qualified(name) if not _clashes(new, others))
        return free

    def free_numbers(self) -> Iterator[int]:
        """For an ROI and its observation. They follow all in use, even by a contour or observation without an ROI."""
        with parsing(self.path):
            observations = list(self.dataset.get("RTROIObservationsSequence") or [])
            related = [
                inner
                for observation in observations
                for keyword in ("RTRelatedROISequence", "RelatedRTROIObservationsSequence")
                for inner in observation.get(keyword) or []
            ]
            taken = {
                int(float(number))
                for item in (*self.rois, *(self.dataset.get("ROIContourSequence") or []), *observations, *related)
                for keyword in ("ROINumber", "ReferencedROINumber", "ObservationNumber")
                if (number := text(item, keyword))
            }
        above = range(max(taken | {0}) + 1, _LARGEST_NUMBER + 1)
        above = above if len(above) >= len(Side) else range(1, _LARGEST_NUMBER)
        return (number for number in above if number not in taken)

    @property
    def has_contours(self) -> bool:
        with parsing(self.path):
            return next(self._contours(), None) is not None

    def _contours(self) -> Iterator[Dataset]:
        for drawing in self.dataset.get("ROIContourSequence") or []:
            yield from drawing.get("ContourSequence") or []


def choose_set(paths: Iterable[Path], scan: Scan) -> Path | None:
    """The scan's one current structure set among these DICOM files, or None if it has none.

    ParotidSeg's own results and copies are passed over, as are duplicates, superseded sets and needless empty ones.
    """
    if scan.series is None:
        return None
    found = [ExistingSet(path) for path in paths if read_header(path).modality == "RTSTRUCT"]
    uids = {one.uid for one in found}
    found = [one for one in found if not (one.other_owner(scan.series) or is_own_object(one.path))]
    found = [one for one in found if not (predecessor_uid(one.dataset) in uids and is_unjudged_copy(one.dataset))]
    superseded = {predecessor_uid(one.dataset) for one in found if predecessor_uid(one.dataset) != one.uid}
    current = [one for one in found if one.uid not in superseded] or found
    current = [one for one in current if one.has_contours] or current
    # Some systems keep the UID when a set is edited.
    distinct = [one for index, one in enumerate(current) if all(one.dataset != o.dataset for o in current[:index])]
    if len(distinct) > 1:
        raise ParotidSegError(
            f"{len(distinct)} structure sets were drawn on this CT, so it is not known which to add to; "
            "leave only one of them, or run segment with --add-to"
        )
    return distinct[0].path if distinct else None


def _clashes(name: str, taken: Collection[str]) -> bool:
    return folded(name)[:TG263_LENGTH] in {folded(other)[:TG263_LENGTH] for other in taken}


def _qualified(name: str) -> Iterator[str]:
    """The name with TG-263's caret and a note of ours, shortened so that the note is among the first 16 characters."""
    for number in itertools.count(1):
        suffix = f"^{SUFFIX}{number if number > 1 else ''}"
        yield name[: TG263_LENGTH - len(suffix)] + suffix
