"""What a folder holds at any depth, zip files included: the one search behind batches and atlases."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError
from ..people import Giveaways, is_placeholder
from .file_roles import is_named_dose
from .listing import entries, files_under, is_dicom, is_document, is_litter, unreadable
from .scan import dicom_headers
from .zips import close_archives, is_zip, members

if TYPE_CHECKING:
    from .dicom.discovery import Series
    from .dicom.file import DicomFile


class Tree:
    """A file's home is the zip file that it lies in, or else its sub-folder of the top folder, or the top folder."""

    def __init__(self, folder: Path, skip: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.folders: list[Path] = []
        """The sub-folders of the top folder."""
        self.files: dict[Path, list[Path]] = {}
        """By home. A zip file that can be opened is not among them, as its members are."""
        self.faults: dict[Path, str] = {}
        """What cannot be read, and is not known to be part of a scan, with the message."""
        self._list({path.resolve() for path in skip})
        self.home = {path: home for home, files in self.files.items() for path in files}
        self.every_series: Sequence[Series] = []
        self.orphans: dict[Path, str] = {}
        """Contours, plans and doses that belong to no series, with the reason."""
        self.not_dicom = set(self.home)
        if any(map(_may_be_dicom, self.home)):
            from .dicom.discovery import discover

            found = discover(self.home.items())
            self.every_series, self.orphans, self.not_dicom = found.series, found.orphans, set(found.not_dicom)
            self.faults |= found.faults
        self._blame_archives()
        close_archives()
        self.scans = [series for series in self.every_series if not series.why_no_scan]
        self.other_series = [series for series in self.every_series if series.why_no_scan]
        self.scans_in: dict[Path, list[Series]] = {}
        for scan in self.scans:
            for home in scan.homes:
                self.scans_in.setdefault(home, []).append(scan)

    def only_scan(self, home: Path) -> "Series | None":
        """The scan, if a home holds the whole of one and nothing of another."""
        scans = self.scans_in.get(home, [])
        return scans[0] if len(scans) == 1 and scans[0].homes[home] else None

    def doses(self, home: Path | None, scan: "Series | None") -> tuple[Path, ...]:
        """Those of a case, which has a folder of its own, or a series, or both.

        Nothing can refer to an image file, so the doses in its folder are its own. RTDOSEs of no series are given too,
        for the case to say why they are not measured: those in its folder, and the patient's that may add to its own.
        """
        files, own = self.files[home] if home else [], scan.doses if scan else []
        patient = scan.person.id if scan and own and not is_placeholder(scan.person.id) else None
        strays = (
            path
            for path, (frame_uid, patient_id) in self._stray_doses.items()
            if (self.home[path] == home or patient_id == patient) and not (scan and frame_uid == scan.frame_uid)
        )
        return *own, *strays, *(path for path in files if is_named_dose(path, home))

    def dose_fault(self, scan: "Series | None") -> str:
        """Why no dose of a series can be taken for its total, whatever its `doses` hold. Fit to share."""
        for path, (frame_uid, _) in self._stray_doses.items():
            if scan and frame_uid == scan.frame_uid:
                return (
                    f"an RTDOSE has this CT's frame of reference, but {self.orphans[path]}; "
                    "export it with its plan, structure set and CT, or remove it"
                )
        return ""

    @cached_property
    def cut_short(self) -> dict[Path, str]:
        """The contours and doses that belong to no series since they end too early to say, with the message."""
        files = (file for file in self._orphan_headers if file.modality != "RTPLAN" and not file.pixel_offset)
        return {file.path: str(unreadable(file.path)) for file in files if "DVHSequence" not in file.header}

    @cached_property
    def _orphan_headers(self) -> "list[DicomFile]":
        return dicom_headers(list(self.orphans))

    @cached_property
    def _stray_doses(self) -> dict[Path, tuple[str | None, str]]:
        """The frame of reference, if any, and the patient's ID of each RTDOSE that belongs to no series."""
        if not self.orphans:
            return {}
        from .dicom.file import text

        return {
            file.path: (text(file.header, "FrameOfReferenceUID") or None, text(file.header, "PatientID"))
            for file in self._orphan_headers
            if file.modality == "RTDOSE"
        }

    def giveaways(self, *, codes: bool) -> Giveaways:
        """Of every patient in the tree."""
        return self._giveaways[codes]

    @cached_property
    def _giveaways(self) -> dict[bool, Giveaways]:
        people = {series.person for series in self.every_series}
        numbers = {number for series in self.every_series for number in series.other_numbers}
        return {codes: Giveaways(people, numbers, codes=codes) for codes in (False, True)}

    def _blame_archives(self) -> None:
        """A password is one fault, and not one for each slice."""
        for archive in filter(is_zip, self.files):
            files = [path for path in self.files[archive] if not is_document(path)]
            if files and all(path in self.faults for path in files):
                first, *_ = [self.faults.pop(path) for path in files]
                self.faults[archive] = first.replace(str(files[0]), str(archive))

    def _list(self, skip: set[Path]) -> None:
        files, folders = entries(self.folder)
        self.folders = [path for path in folders if path.resolve() not in skip]
        self._add(self.folder, files)
        for home in self.folders:
            self._add(home, files_under(home, [self.folder, *skip], self.faults))

    def _add(self, home: Path, files: list[Path]) -> None:
        self.files[home] = []
        for path in files:
            try:
                if is_zip(path) and path.stat().st_size and (inside := members(path)):
                    self.files[path] = [one for one in inside if not any(map(is_litter, one.inner.parts))]
                else:
                    self.files[home].append(path)
            except OSError as error:
                self.faults[path] = str(unreadable(path, error.strerror))


def _may_be_dicom(path: Path) -> bool:
    try:
        return is_dicom(path)
    except ParotidSegError:
        return True
