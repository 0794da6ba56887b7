"""Sorting any heap of files into DICOM series, each with the contours and doses that refer to it. Headers only."""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...errors import ParotidSegError
from ...people import Person
from ..listing import is_dicom
from .choice import FEWEST_CAPTURES, is_one_plane, series_key
from .facts import other_numbers, person_of
from .file import DicomFile, read_header, series_of_damaged, text
from .links import LINKED, Link, Links

_NAME_DIGITS = 12
"""Two of 10,000 series share a name once in five million archives. More digits are harder to read."""


class Image(NamedTuple):
    """The little that is kept of each file. Whole headers of an archive would not fit in memory."""

    path: Path
    home: Path
    place: str
    """The same for a copy of it."""
    frames: int
    study_uid: str


@dataclass(eq=False, repr=False)
class Series:
    first: DicomFile
    is_ct: bool
    images: list[Image] = field(default_factory=list)
    variant: str = ""
    """Tells apart different scans that carry the same UIDs."""
    damaged: list[Path] = field(default_factory=list)
    contours: list[Path] = field(default_factory=list)
    doses: list[Path] = field(default_factory=list)
    """Without copies."""
    related: list[Path] = field(default_factory=list)
    """Plans, and copies of doses."""

    @property
    def files(self) -> list[Path]:
        return [*(image.path for image in self.images), *self.damaged]

    @property
    def linked(self) -> list[Path]:
        return [*self.contours, *self.doses, *self.related]

    @cached_property
    def person(self) -> Person:
        return person_of(self.first)

    @property
    def other_numbers(self) -> list[str]:
        return other_numbers(self.first)

    @property
    def frame_uid(self) -> str:
        return text(self.first.header, "FrameOfReferenceUID")

    @property
    def visit(self) -> tuple[str, ...]:
        """What the series of one sitting share, unless an anonymiser's `variant` shows that its UIDs mean nothing."""
        uids = self.images[0].study_uid, self.frame_uid
        return (*uids, self.variant) if all(uids) else (self.name,)

    @cached_property
    def count(self) -> int:
        """Of its slices. One that is there twice counts once."""
        return sum({image.place: image.frames for image in self.images}.values())

    @cached_property
    def homes(self) -> dict[Path, bool]:
        """The homes that hold some of it, and whether each holds all."""
        places = defaultdict(set)
        for image in self.images:
            places[image.home].add(image.place)
        whole = len(set().union(*places.values()))
        return {home: len(own) == whole for home, own in places.items()}

    @cached_property
    def name(self) -> str:
        """Neutral, and the same wherever the series lies. Without the series' UID it cannot be tested against an ID."""
        known = json.dumps(
            [*series_key(self.first), self.images[0].study_uid, self.first.modality, self.variant]
        ).encode()
        return f"{'ct' if self.is_ct else 'series'}-{hashlib.sha256(known).hexdigest()[:_NAME_DIGITS]}"

    @cached_property
    def why_no_scan(self) -> str:
        if not self.is_ct:
            return f"it is not a CT volume: it holds {self.first.kind}"
        if self.first.is_capture and self.count < FEWEST_CAPTURES:
            return "it is not a CT volume: it holds screenshots"
        if not self.damaged and not self.first.is_multi_frame and self._is_one_plane():
            return "it is not a CT volume: it has a single slice"
        return ""

    def _is_one_plane(self) -> bool:
        return is_one_plane(self.count, {image.place for image in self.images})


@dataclass
class Discovery:
    """Each file that was given is in one of these."""

    series: list[Series] = field(default_factory=list)
    orphans: dict[Path, str] = field(default_factory=dict)
    """Contours, plans and doses that belong to no scan, with the reason."""
    faults: dict[Path, str] = field(default_factory=dict)
    """What cannot be read, and is not known to be part of a scan, with the message."""
    not_dicom: list[Path] = field(default_factory=list)


def discover(files: Iterable[tuple[Path, Path]]) -> Discovery:
    """`files` has each path with its home. Series come in the order of their first files."""
    found, links = Discovery(), []
    groups: dict[object, Series] = {}
    for path, home in files:
        try:
            if not is_dicom(path):
                found.not_dicom.append(path)
            elif (file := read_header(path)).modality in LINKED:
                links.append(Link.of(file, home))
            else:
                is_ct = file.is_ct_slice
                if (key := (*series_key(file), is_ct, file.modality)) not in groups:
                    groups[key] = Series(file, is_ct)
                place = text(file.header, "ImagePositionPatient") or text(file.header, "SOPInstanceUID") or str(path)
                study_uid = sys.intern(text(file.header, "StudyInstanceUID"))
                groups[key].images.append(Image(path, home, place, file.frame_count, study_uid))
        except ParotidSegError as error:
            found.faults[path] = str(error)
    found.series = [part for series in groups.values() for part in _different_scans(series)]
    _claim_damaged(found.series, found.faults)
    found.orphans = Links(links, [series for series in found.series if not series.why_no_scan]).attach()
    return found


def _claim_damaged(every: Sequence[Series], faults: dict[Path, str]) -> None:
    """A scan that one slice of cannot be read must fail, and not come out shorter."""
    by_uid = defaultdict(list)
    for series in every:
        if series.is_ct and series.first.series_uid:
            by_uid[series.first.series_uid].append(series)
    for path in list(faults):
        owners = by_uid.get(series_of_damaged(path), [])
        for series in [one for one in owners if not one.homes.keys().isdisjoint(path.parents)] or owners:
            series.damaged.append(path)
            faults.pop(path, None)


def _different_scans(series: Series) -> list[Series]:
    """The series itself, unless its homes differ in study or in their images, as after a careless anonymiser."""
    by_home = defaultdict(list)
    for image in series.images:
        by_home[image.home].append(image)
    by_study: dict[str, list[dict[str, list[Image]]]] = defaultdict(list)
    for images in by_home.values():
        parts = by_study[images[0].study_uid]
        part = next((part for part in parts if not (series.is_ct and _contradicts(images, part))), None)
        if part is None:
            parts.append(part := {})
        for image in images:
            part.setdefault(image.place, []).append(image)
    if sum(map(len, by_study.values())) == 1:
        return [series]
    scans = []
    for parts in by_study.values():
        for part in parts:
            images = [image for copies in part.values() for image in copies]
            variant = images[0].home.name if len(parts) > 1 else ""
            scans.append(Series(read_header(images[0].path), series.is_ct, images, variant))
    return scans


def _contradicts(images: Sequence[Image], known: dict[str, list[Image]]) -> bool:
    """By the stored bytes of one slice. Copies in different encodings are compared when the scan is read."""
    shared = [image for image in images if image.place in known]
    if len(shared) < 2:  # Two ranges of a scan may meet in one slice.
        return False
    middle = shared[len(shared) // 2]
    try:
        pair = [read_header(image.path) for image in (middle, known[middle.place][0])]
        if len({(file.transfer_syntax, file.pixel_length) for file in pair}) > 1 or not pair[0].pixel_length:
            return False
        one, other = (file.path.read_bytes()[file.pixel_offset :][: file.pixel_length] for file in pair)
    except OSError:
        return False
    return one != other and len(one) == len(other)
