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
    named = defaultdict(list)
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
    """The plan's total among images that are all doses and DICOM files of any kind. None if there is no dose at all.

    Doses that give no total, or more than one, are a fault. `case` is its folder or its scan, after which an image may
    be named.
    """
    files = [path for path in files if path not in scan.files]
    candidates = _dicom_candidates(files, scan)
    for path in filter(image_extension, files):
        name = _own_name(path, case)
        candidates.append(_Candidate(path, image.why_no_total(name), partial(_read_image, path, name)))
    if not candidates:
        return None
    totals = [one for one in candidates if not one.why_no_total]
    others = Counter(one.why_no_total for one in candidates if one.why_no_total)
    counted = ", ".join(f"{what} ({count})" for what, count in others.items())
    if len(candidates) == 1 and not totals:
        raise ParotidSegError(f"{candidates[0].path} is {candidates[0].why_no_total}; {_REMEDY}")
    if not totals:
        raise ParotidSegError(f"no dose is a plan's total on this CT, for each is {counted}; {_REMEDY}")
    notes = [f"doses passed over, each {counted}"] if others else []
    first, *rest = sorted(totals, key=lambda one: -len(one.plans))
    rivals = [one for one in rest if not (one.plans and one.plans < first.plans)]
    if len(first.plans) > 1:
        parts = f", and {len(rest) - len(rivals)} of its parts were passed over" if len(rivals) < len(rest) else ""
        notes.append(f"the dose is the sum of {len(first.plans)} plans{parts}")
    dose = first.read()
    if not all(_is_copy(one.read(), dose) for one in rivals):
        raise ParotidSegError(
            f"there are {len(rivals) + 1} doses that may be the total, so none is used; keep one, or export their sum"
            + "".join(f"\n  {one.path}" for one in (first, *rivals))
        )
    if not _frame_uid(scan) and not image_extension(first.path):
        notes.append("the RTDOSE was placed by position: the scan has no frame of reference to check it against")
    return replace(dose, notes=(*dose.notes, *notes))


def read_dose(path: Path | str, scan: Scan) -> Dose:
    """One RTDOSE or dose image, as a dose on this scan."""
    if not (dose := choose_dose([Path(path)], scan)):
        raise ParotidSegError(f"{path} is neither an RTDOSE nor a NRRD, NIfTI or MetaImage image; {_REMEDY}")
    return dose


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
            frozenset(rtdose.summed_plans(file)),
        )
        for file in rtdose.dose_headers(headers)
    ]


def _frame_uid(scan: Scan) -> str | None:
    return scan.series.frame_uid if scan.series else None


def _own_name(path: Path, case: Path) -> str:
    rest = after_prefix(path, prefixes(case))
    return stem(path) if rest is None else rest


def _read_image(path: Path, name: str) -> Dose:
    return image.dose_of_image(read_volume(path), name, path)


def _is_copy(copy: Dose, original: Dose) -> bool:
    """Whether the two agree wherever both reach, going by the points of the first."""
    grid = copy.stored.grid
    points = grid[tuple(slice(None, None, max(1, length // 32)) for length in grid.shape)].points()
    errors_gy = np.abs(copy.at(points) - original.at(points))
    shared = errors_gy[~np.isnan(errors_gy)]
    return shared.size > errors_gy.size / 2 and bool(shared.max() <= _SAME_GY)
