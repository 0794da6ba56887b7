"""The volume, density and dose of the contours that a folder's cases already have."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path

from .atlas.checks import anatomy_faults, size_fault, volume_ml, without_strays
from .atlas.folder import AtlasCase, list_atlas
from .atlas.reading import read_case
from .dose.case import measure_doses
from .dose.distribution import GlandDose
from .files import check_output
from .io.zips import close_archives
from .privacy import explained, shareable
from .progress import Notify, Progress, silent
from .reports.documents import csv_bytes
from .reports.publishing import publish
from .sides import Side
from .workers import CRASHED, in_workers

MEASURES = "measures.csv"
OK, NO_DOSE, DOSE_REFUSED, LEFT_OUT, FAILED = "ok", "no dose", "dose refused", "left out", "failed"
_WORTH_WORKERS = 10
"""Fewer cases are measured sooner than worker processes start."""


@dataclass(frozen=True)
class Measure:
    """A row of the table: a gland or, with no side, a case that has none. What is unknown is None."""

    case: str
    side: str = ""
    volume_ml: float | None = None
    mean_hu: float | None = None
    mean_dose_gy: float | None = None
    median_dose_gy: float | None = None
    v30_percent: float | None = None
    origin: str = ""
    """automatic, corrected or manual."""
    status: str = OK
    message: str = ""
    """Fit to share: it holds no path from inside the case, and no text from its files."""
    details: str = field(default="", repr=False)
    """The whole message, for the user's own screen."""


_COLUMNS = [column.name for column in fields(Measure) if column.repr]


def measure(
    folder: Path | str,
    *,
    names: Mapping[Side, str] | None = None,
    doses: Path | str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> list[Measure]:
    """A row a gland, by case. A bad case or file is a row too. `notify` is told of what belongs to no case.

    `doses` is a folder of doses that are named after the cases, to use in place of their own.
    """
    listing = list_atlas(Path(folder).absolute(), names)
    if doses is not None:
        listing.use_doses(Path(doses), notify)
    cases = {case.name: case for case in listing.cases}
    for line in listing.passed_over:
        notify(line)
    outcomes: Iterable[tuple[str, list[Measure] | None]] = ((name, _rows(case)) for name, case in cases.items())
    if jobs != 1 and (jobs or len(cases) >= _WORTH_WORKERS):
        outcomes = in_workers(_rows, cases, jobs)
    done, step = {}, f"Measuring {len(cases)} cases"
    progress(0, step)
    for name, rows in outcomes:
        done[name] = rows or [Measure(name, status=FAILED, message=CRASHED, details=CRASHED)]
        progress(len(done) / len(cases), step)
    lost = (Measure(one.name, status=FAILED, message=one.reason, details=one.details) for one in listing.unreadable)
    return [*(row for name in cases for row in done[name]), *lost]


def write_measures(
    rows: Sequence[Measure], out: Path | str, *, overwrite: bool = False, notify: Notify = warnings.warn
) -> Path:
    """Write `measures.csv` into a folder, and return its path. An earlier one that differs is kept beside it."""
    check_output(path := Path(out, MEASURES), overwrite=overwrite)
    return publish(path, csv_bytes(_COLUMNS, [asdict(row) for row in rows]), "", notify)


def _rows(case: AtlasCase) -> list[Measure]:
    try:
        return _measured(case)
    except Exception as error:  # one case must never end the rest
        return [_saying(case, Measure(case.name, status=FAILED), [explained(error)])]
    finally:
        close_archives()


def _measured(case: AtlasCase) -> list[Measure]:
    content = read_case(case, own_if_alone=True)
    scan, of_case = content.scan, list(content.problems)
    if not content.glands:
        return [_saying(case, Measure(case.name, status=LEFT_OUT), of_case)]
    faults, unchecked = anatomy_faults(content)
    faults |= content.faults
    masks = {side: mask for side, mask in content.glands.items() if side not in faults}
    doses = measure_doses(partial(case.dose, scan), masks)
    of_case += [*scan.notes, *doses.notes]
    of_case += [f"no {side.word} gland was measured" for side in Side if side not in content.glands]
    rows = []
    for side, mask in sorted(content.glands.items()):
        row = Measure(case.name, side.word, origin=content.origins[side].value)
        if side in faults:
            rows.append(_saying(case, replace(row, status=LEFT_OUT), [faults[side]]))
            continue
        figures = asdict(dose := doses.glands.get(side, GlandDose()))
        notes = [figures.pop("dose_note"), size_fault(side, mask), without_strays(side, mask)[1], unchecked.get(side)]
        mean_hu = float(scan.volume.resampled(mask.grid, order=0)[mask.array > 0].mean())
        status = DOSE_REFUSED if doses.refused or dose.is_refused else NO_DOSE if dose.mean_dose_gy is None else OK
        row = replace(row, volume_ml=volume_ml(mask), mean_hu=mean_hu, status=status, **figures)
        rows.append(_saying(case, row, [*notes, *of_case]))
    return rows


def _saying(case: AtlasCase, row: Measure, lines: Iterable[str | None]) -> Measure:
    said = list(filter(None, lines))
    share = partial(shareable, case=case.path, files=(*case.files, *case.doses))
    place = [f"it lies in {case.source}"] if case.source else []
    return replace(row, message="; ".join(map(share, said)), details="; ".join([*place, *said]))
