"""The one dose of a case, among its files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import ParotidSegError
from ..io.file_roles import after_prefix, prefixes
from ..io.images.image_file import read_volume
from ..io.listing import entries, files_under, image_extension, is_dicom, stem
from ..io.scan import Scan, dicom_headers
from ..io.structures.names import folded
from . import image
from .distribution import Dose

_SAME_GY = 0.05
"""Rounding in a conversion. Two plans differ by more somewhere."""
_DOSE_ENDING = re.compile(r"(?i)([-_. ](rt)?dose)?([-_. ][cm]?gy)?$")
_REMEDY = "give the plan's total physical dose in Gy"


@dataclass(frozen=True)
class _Candidate:
    path: Path
    why_no_total: str
    read: Callable[[], Dose]
    plans: frozenset[str] = frozenset()


def doses_by_case(names: Iterable[str], folder: Path) -> dict[str, tuple[Path, ...]]:
    """From a folder of doses, each case's: `p1.nrrd`, `p1.dcm`, `p1_dose.nrrd`, `p1_cGy.nrrd`, or what is in `p1/`."""
    files, folders = entries(folder)
    named: dict[str, list[Path]] = defaultdict(list)
    for path in folders:
        named[folded(path.name)] += files_under(path)
    for path in files:
        whole = stem(path) if image_extension(path) else path.stem
        for name in {whole, _DOSE_ENDING.sub("", whole)}:
            named[folded(name)].append(path)
    found = {name: tuple(filter(_may_be_dose, named[folded(name)])) for name in names}
    if not any(found.values()):
        raise ParotidSegError(f"no dose in {folder} is named after a case, as p1.nrrd is after p1")
    return found


def choose_dose(files: Sequence[Path], scan: Scan, case: Path = Path()) -> Dose | None:
    """The plan's total among images that are named as doses and DICOM files of any kind. None if there is none.

    Doses that give no total, or more than one, are a fault. `case` is its folder or its scan, after which an image may
    be named.
    """
    files = [path for path in files if path not in scan.files]
    candidates = _dicom_candidates(files, scan)
    for path in filter(image_extension, files):
        name, volume = _own_name(path, case), read_volume(path)
        if not image.is_mask(volume.array):
            read = partial(image.dose_of_image, volume, name, path)
            candidates.append(_Candidate(path, image.why_no_total(name), read))
    if not candidates:
        return None
    total, *copies = _totals(candidates)
    dose = total.read()
    if not all(_is_copy(one.read(), dose) for one in copies):
        raise ParotidSegError(
            f"there are {len(copies) + 1} doses that may be the total, so none is used; keep one, or export their sum"
            + "".join(f"\n  {one.path}" for one in (total, *copies))
        )
    notes = [f"the dose is the sum of {len(total.plans)} plans"] if len(total.plans) > 1 else []
    if others := [one for one in candidates if one is not total]:
        kinds = (one.why_no_total or ("the same dose" if one in copies else "a part of the sum") for one in others)
        notes.append(f"other doses were passed over, each {_counted(kinds)}")
    if not _frame_uid(scan) and not image_extension(total.path):
        notes.append("the RTDOSE was placed by position: the scan has no frame of reference to check it against")
    return replace(dose, notes=(*dose.notes, *notes))


def read_dose(path: Path | str, scan: Scan) -> Dose:
    """One RTDOSE or dose image, as a dose on this scan."""
    if not (dose := choose_dose([Path(path)], scan)):
        raise ParotidSegError(f"{path} is neither an RTDOSE nor an image of a dose; {_REMEDY}")
    return dose


def _totals(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """The total of the most plans, then each that is no part of it."""
    totals = sorted((one for one in candidates if not one.why_no_total), key=lambda one: -len(one.plans))
    if not totals:
        if len(candidates) == 1:
            raise ParotidSegError(f"{candidates[0].path} is {candidates[0].why_no_total}; {_REMEDY}")
        kinds = _counted(one.why_no_total for one in candidates)
        raise ParotidSegError(f"no dose is a plan's total on this CT, for each is {kinds}; {_REMEDY}")
    plans = frozenset().union(*(one.plans for one in totals))
    if plans and (kinds := _counted(one.why_no_total for one in candidates if one.plans - plans)):
        raise ParotidSegError(
            f"there are doses of several plans, and another plan has no total, only {kinds}; "
            "keep one plan's, or export their sum"
        )
    return [one for one in totals if not (one.plans and one.plans < totals[0].plans)]


def _counted(kinds: Iterable[str]) -> str:
    return ", ".join(f"{kind} ({count})" for kind, count in Counter(kinds).items())


def _may_be_dose(path: Path) -> bool:
    return bool(image_extension(path)) or is_dicom(path)


def _dicom_candidates(files: Sequence[Path], scan: Scan) -> list[_Candidate]:
    if not (headers := dicom_headers(files)):
        return []
    from . import rtdose

    return [
        _Candidate(
            file.path,
            rtdose.why_no_total(file, _frame_uid(scan)),
            partial(rtdose.read_rtdose, file),
            rtdose.summed_plans(file, _frame_uid(scan)),
        )
        for file in rtdose.dose_headers(headers)
    ]


def _frame_uid(scan: Scan) -> str | None:
    return scan.series.frame_uid if scan.series else None


def _own_name(path: Path, case: Path) -> str:
    rest = after_prefix(path, prefixes(case))
    return stem(path) if rest is None else rest


def _is_copy(copy: Dose, original: Dose) -> bool:
    """Whether the two agree wherever both reach, going by the points of the first."""
    grid = copy.stored.grid
    points = grid[tuple(slice(None, None, max(1, length // 32)) for length in grid.shape)].points()
    errors_gy = np.abs(copy.at(points) - original.at(points))
    shared = errors_gy[~np.isnan(errors_gy)]
    return shared.size > errors_gy.size / 2 and bool(shared.max() <= _SAME_GY)
