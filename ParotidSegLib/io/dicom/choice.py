"""Choosing the CT series among DICOM files. Where the choice is not certain, the user makes it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...errors import ParotidSegError
from ...privacy import quoted
from ..hounsfield import NotCT
from .facts import date_of, description_of
from .file import DicomFile, text
from .series import drawn_on

FEWEST_CAPTURES = 10
"""Beside a true CT, fewer secondary captures than this are screenshots. More may be a CT that a converter wrote."""


def series_key(file: DicomFile) -> tuple[str, tuple[str, str], bool]:
    """What the images of one series share. An anonymiser may have given two people's series one UID."""
    return file.series_uid, _patient(file), file.is_capture


def is_one_plane(count: int, positions: set[str]) -> bool:
    """As a reference image is, or the series that waits for the contrast to arrive."""
    return count == 1 or (len(positions) == 1 and positions != {""})


def ct_series(files: Sequence[DicomFile]) -> list[list[DicomFile]]:
    """The files of each series that could be somebody's scan."""
    found = defaultdict(list)
    for file in files:
        if file.is_ct_slice:
            found[series_key(file)].append(file)
    every = [one for one in found.values() if not one[0].is_capture or _count(one) >= FEWEST_CAPTURES]
    every = every or list(found.values())
    visits = {_visit(one[0]) for one in every if not _is_one_plane(one)}

    def is_extra(one: list[DicomFile]) -> bool:
        return _is_one_plane(one) and (_visit(one[0]) in visits or not text(one[0].header, "ImagePositionPatient"))

    return [one for one in every if not (visits and is_extra(one))]


def choose_series(
    files: Sequence[DicomFile], wanted: str | None, source: Path, contours: Sequence[DicomFile] = ()
) -> list[DicomFile]:
    """The series of that UID or number, or else the only one, or else the only one that `contours` were drawn on."""
    chosen = every = ct_series(files)
    if not every:
        kinds = ", ".join(sorted({file.kind for file in files}))
        raise NotCT(f"{source} is not a CT: it holds only {kinds}; give the planning CT")
    if wanted is not None:
        chosen = [one for one in every if wanted.strip() in (one[0].series_uid, text(one[0].header, "SeriesNumber"))]
    elif len(every) > 1:
        chosen = [one for one in every if any(drawn_on(file, one[0]) for file in contours)] or every
    if len(chosen) != 1:
        fault = "holds several CT series" if chosen else f"has no CT series {wanted}"
        raise ParotidSegError(
            f"{source} {fault}; choose one with --series, or give it a folder of its own:{listing(every)}"
        )
    return chosen[0]


def listing(series: Sequence[Sequence[DicomFile]]) -> str:
    """A line for each series, which tells the patients apart without naming them."""
    keys = [_patient(one[0]) for one in series]
    patients = {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}
    lines = []
    for one, key in zip(series, keys, strict=True):
        facts = [f"patient {patients[key]}"] if len(patients) > 1 else []
        facts += [f"number {text(one[0].header, 'SeriesNumber') or 'none'}", date_of(one[0]) or "no date"]
        facts += [description_of(one[0]) or "no description"]
        lines.append("\n  " + quoted(f"{one[0].series_uid} ({', '.join(facts)}, {_count(one)} images)"))
    return "".join(lines)


def _count(files: Sequence[DicomFile]) -> int:
    return sum(file.frame_count for file in files)


def _patient(file: DicomFile) -> tuple[str, str]:
    return text(file.header, "PatientID"), text(file.header, "PatientName").rstrip("^= ")


def _visit(file: DicomFile) -> tuple[str, ...]:
    return *_patient(file), text(file.header, "StudyInstanceUID")


def _is_one_plane(files: Sequence[DicomFile]) -> bool:
    return is_one_plane(_count(files), {text(file.header, "ImagePositionPatient") for file in files})
