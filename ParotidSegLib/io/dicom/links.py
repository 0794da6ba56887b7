"""Which scan a structure set, plan or dose belongs to. A dose refers to a plan, that to a set, and that to a series."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .file import DicomFile, parsing, text
from .series import references

if TYPE_CHECKING:
    from .discovery import Series

LINKED = {"RTSTRUCT": "a structure set", "SEG": "a segmentation", "RTPLAN": "a plan", "RTDOSE": "a dose"}
_LONGEST_CHAIN = 3
"""A plan may refer to an earlier plan, so references can run in a circle."""


@dataclass(frozen=True, repr=False)
class Link:
    path: Path
    home: Path
    modality: str
    uid: str
    patient_id: str
    series_uids: set[str]
    frame_uids: set[str]
    targets: list[str]
    """The UIDs of the structure sets that it refers to or, if it names none, of the plans."""

    @classmethod
    def of(cls, file: DicomFile, home: Path) -> "Link":
        series_uids, frame_uids = references(file)
        with parsing(file.path):
            items = file.header.get("ReferencedStructureSetSequence") or file.header.get("ReferencedRTPlanSequence")
            targets = [text(item, "ReferencedSOPInstanceUID") for item in items or []]
        if file.modality in ("RTPLAN", "RTDOSE"):
            series_uids = set()  # Their lists of series are those of the plan or the set.
        uid, patient_id = (text(file.header, keyword) for keyword in ("SOPInstanceUID", "PatientID"))
        return cls(file.path, home, file.modality, uid, patient_id, series_uids, frame_uids, targets)


class Links:
    def __init__(self, links: Sequence[Link], scans: "Sequence[Series]") -> None:
        self._links = links
        self._by_uid: dict[str, list[Link]] = defaultdict(list)
        self._by_series: dict[str, list[Series]] = defaultdict(list)
        self._by_frame: dict[str, list[Series]] = defaultdict(list)
        for link in links:
            self._by_uid[link.uid].append(link)
        self._by_uid.pop("", None)
        for scan in scans:
            self._by_series[scan.first.series_uid].append(scan)
            self._by_frame[scan.frame_uid].append(scan)

    def attach(self) -> dict[Path, str]:
        """Give each file to its scan. Returns those that have none, with the reason."""
        orphans, doses = {}, dict[object, Path]()
        for link in self._links:
            scans = self._candidates(link)
            if len(scans) != 1:
                fault = f"fits {len(scans)} CT series, and does not say which" if scans else "refers to no CT found"
                orphans[link.path] = f"it is {LINKED[link.modality]} that {fault}"
            elif link.modality in ("RTSTRUCT", "SEG"):
                scans[0].contours.append(link.path)
            elif link.modality == "RTDOSE" and not _is_copy(
                link.path, doses.setdefault((scans[0], link.uid), link.path)
            ):
                scans[0].doses.append(link.path)
            else:
                scans[0].related.append(link.path)
        return orphans

    def _candidates(self, link: Link) -> "list[Series]":
        """A series that is named but absent is not replaced by another in its frame of reference."""
        chain = level = [link]
        for _ in range(_LONGEST_CHAIN):
            level = [target for one in level for uid in one.targets for target in self._by_uid.get(uid, [])[:1]]
            chain = chain + level
        if series_uids := next((one.series_uids for one in chain if one.series_uids), None):
            scans = [scan for uid in sorted(series_uids) for scan in self._by_series.get(uid, [])]
            if len(series_uids) == 1:  # Several scans have that UID only if an anonymiser gave it to them.
                scans = [scan for scan in scans if link.home in scan.homes] or scans
        else:
            frame_uids = next((one.frame_uids for one in chain if one.frame_uids), set())
            scans = [scan for uid in sorted(frame_uids) for scan in self._by_frame.get(uid, [])]
        return [scan for scan in scans if text(scan.first.header, "PatientID") == link.patient_id] or scans


def _is_copy(path: Path, first: Path) -> bool:
    """A UID does not show it: a script that sums doses often keeps that of the first."""
    with suppress(OSError):
        return path != first and path.read_bytes() == first.read_bytes()
    return False
