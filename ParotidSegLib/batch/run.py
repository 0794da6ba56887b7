"""A whole batch."""

import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import ParotidSegError, UsageError
from ..files import clear_partials
from ..io.labels import check_format, structure_names
from ..io.zips import close_archives
from ..model import BUILTIN_FILE, Model, load_model
from ..progress import Notify, Progress, silent
from ..reports.publishing import checksum
from ..sides import Side
from ..workers import CRASHED, in_workers
from .case import FAILED, PASSED_OVER, Order, Outcome, run_case
from .folder import list_batch, with_patients
from .register import Register
from .summary import check_replaceable, write_summary

_SOURCE_DIGITS = 6
"""Enough to tell apart the few folders that share an output, and short enough for the end of a case's name."""


@dataclass(frozen=True)
class Finished:
    outcomes: list[Outcome]
    summary: Path
    sheet: Path
    identifying: Path | None


class Batch:
    """Making one lists the scans and refuses a wrong folder or format, before any model is trained for it."""

    def __init__(
        self,
        folder: Path | str,
        out: Path | str,
        *,
        extension: str,
        dicom_seg: bool,
        overwrite: bool,
        add_to_sets: bool = False,
    ) -> None:
        folder, out = Path(folder).absolute(), Path(out).absolute()
        if folder.resolve() == out.resolve():
            raise ParotidSegError(f"the output {out} is the folder of scans; choose another")
        if out.exists() and not out.is_dir():
            raise ParotidSegError(f"the output {out} is a file; give a folder")
        check_replaceable(out, overwrite)
        labels_name, source = f"labels.{extension}", checksum(os.fsencode(folder.resolve()))[:_SOURCE_DIGITS]
        if add_to_sets and (extension != "dcm" or dicom_seg):
            raise UsageError("--add-to-sets writes an RTSTRUCT; pass --format dcm, and not --dicom-seg")
        check_format(Path(labels_name), dicom_seg=dicom_seg)
        self._register = Register.read(out)
        self._listing = list_batch(folder, out, self._register.cases)
        self._order = partial(
            Order,
            out,
            source,
            labels_name=labels_name,
            dicom_seg=dicom_seg,
            overwrite=overwrite,
            add_to_sets=add_to_sets,
        )

    def run(
        self,
        model: Model,
        sides: Collection[Side],
        names: Mapping[Side, str] | None,
        jobs: int | None,
        progress: Progress,
        notify: Notify,
    ) -> Finished:
        order = self._order(model, sides=tuple(sides), names=structure_names(names))
        listing = with_patients(self._listing, self._register.enrol(order.out, self._listing))
        cases = {case.name: case for case in listing.cases}
        done, step = {}, f"Segmenting {len(cases)} scans"
        clear_partials(order.out)
        progress(0, step)
        for name, outcome in in_workers(partial(run_case, order), cases, jobs):
            done[name] = outcome or Outcome(name, FAILED, CRASHED, facts=cases[name].facts)
            progress(len(done) / len(cases), step)
        outcomes = [done[name] for name in cases]
        for name, one in listing.remainders.items():
            whole = one.fault or (one.reason if name.rstrip("/") == one.path.name else f"{one.reason} ({one.path})")
            outcomes.append(Outcome(name, FAILED if one.fault else PASSED_OVER, one.reason, [], whole, one.facts))
        shown = {name: outcome.name for name, outcome in done.items()}
        identifying = self._register.write_identifying(order.out, listing, shown, notify)
        close_archives()
        summary, sheet = write_summary(order.out, order.source, outcomes, notify)
        return Finished(outcomes, summary, sheet, identifying)


def run_batch(
    folder: Path | str,
    out: Path | str,
    model_file: Path | str = BUILTIN_FILE,
    *,
    cut: float | None = None,
    extension: str = "nrrd",
    dicom_seg: bool = False,
    add_to_sets: bool = False,
    sides: Collection[Side] = tuple(Side),
    names: Mapping[Side, str] | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> list[Outcome]:
    """Segment every scan that `out` has no current result for. A case that fails is recorded, and the rest go on.

    `notify` is told if an earlier summary was kept under another name, or could not be replaced.
    """
    batch, model = (
        Batch(folder, out, extension=extension, dicom_seg=dicom_seg, overwrite=overwrite, add_to_sets=add_to_sets),
        load_model(model_file),
    )
    return batch.run(model if cut is None else model.with_cut(cut), sides, names, jobs, progress, notify).outcomes
