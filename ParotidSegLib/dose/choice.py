"""The one dose of a case, among its files."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import ParotidSegError
from ..io.file_roles import after_prefix, doses_by_owner, is_no_dose, prefixes
from ..io.images.image_file import read_volume, with_voxel_files
from ..io.listing import entries, files_under, image_extension, is_dicom, is_document, stem
from ..io.scan import Scan, dicom_headers
from ..progress import Notify
from . import image
from .distribution import Dose

_SAME_GY = 0.05
"""Rounding in a conversion. Two plans differ by more somewhere."""
_REMEDY = "give the plan's total physical dose in Gy"


@dataclass(frozen=True)
class _Candidate:
    path: Path
    why_no_total: str
    read: Callable[[], Dose]
    plans: frozenset[str] = frozenset()


def doses_by_case(owners: Mapping[str, Collection[str]], folder: Path, notify: Notify) -> dict[str, tuple[Path, ...]]:
    """From a folder of doses, those of each case that has any: `p1.nrrd`, `p1_boost.dcm`, or what is in `p1/`.

    `owners` has the cases by the folded names that they go by. `notify` is told of what is left over.
    """
    files, folders = entries(folder)
    inside = {path: files_under(path) for path in folders} | {path: [path] for path in files}
    doses = {entry: own for entry, paths in inside.items() if (own := list(filter(_may_be_dose, paths)))}
    found = {
        name: tuple(path for entry in own for path in doses[entry])
        for name, own in doses_by_owner(doses, owners).items()
    }
    if not found:
        raise ParotidSegError(f"no dose in {folder} is named after a case, as p1.nrrd is after p1")
    used = set(with_voxel_files([path for own in found.values() for path in own]))
    left = [path for paths in inside.values() for path in paths if path not in used and not is_document(path)]
    if names := ", ".join(path.relative_to(folder).as_posix() for path in left):
        notify(f"passed over in {folder}, as no dose that is named after one of the cases: {names}")
    return found


def choose_dose(
    files: Sequence[Path], scan: Scan, case: Path | None = None, names: Sequence[str] = (), fault: str = ""
) -> Dose | None:
    """The plan's total among images that are named as doses and DICOM files of any kind. None if there is none.

    Doses that give no total, or more than one, are a fault, as is any `fault` from finding them. `case` is its scan, or
    the folder that holds them. An image may be named after that, or by the case's other `names`.
    """
    if fault:
        raise ParotidSegError(fault)
    files = [path for path in files if path not in scan.files]
    candidates = _dicom_candidates(files, scan)
    for path in filter(image_extension, files):
        name, volume = _own_name(path, case, names), read_volume(path)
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
    return not is_no_dose(path, path.name) if image_extension(path) else is_dicom(path)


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


def _own_name(path: Path, case: Path | None, names: Sequence[str]) -> str:
    """With its folders inside the case, as in `beams/dose_1`, and without the case's name, which says nothing of it."""
    parts = path.relative_to(case).parts if case and case in path.parents else [path.name]
    starts = [*names, *(prefixes(case) if case else ())]
    rests = {part: after_prefix(part, starts) for part in map(Path, parts)}
    return "/".join(stem(part) if rest is None else rest for part, rest in rests.items())


def _is_copy(copy: Dose, original: Dose) -> bool:
    """Whether the two agree wherever both reach, going by the points of the first."""
    grid = copy.stored.grid
    points = grid[tuple(slice(None, None, max(1, length // 32)) for length in grid.shape)].points()
    errors_gy = np.abs(copy.at(points) - original.at(points))
    shared = errors_gy[~np.isnan(errors_gy)]
    return shared.size > errors_gy.size / 2 and bool(shared.max() <= _SAME_GY)
