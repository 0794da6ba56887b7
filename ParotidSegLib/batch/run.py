"""A whole batch."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from ..errors import ParotidSegError
from ..io.labels import check_format, structure_names
from ..model import BUILTIN_FILE, load_model
from ..progress import Progress, silent
from ..sides import Side
from ..workers import CRASHED, in_workers
from .case import Order, Outcome, digest_of, run_case
from .folder import find_scans
from .summary import check_replaceable, write_summary


def batch_cases(folder: Path, out: Path, overwrite: bool) -> dict[str, Path]:
    """The scans by case name, once it is clear that the batch may write to `out`."""
    if folder.resolve() == out.resolve():
        raise ParotidSegError(f"the output {out} is the folder of scans; choose another")
    if out.exists() and not out.is_dir():
        raise ParotidSegError(f"the output {out} is a file; give a folder")
    check_replaceable(out, overwrite)
    return find_scans(folder, exclude=out)


def run_batch(
    folder: Path | str,
    out: Path | str,
    model_file: Path | str = BUILTIN_FILE,
    *,
    extension: str = "nrrd",
    dicom_seg: bool = False,
    sides: Collection[Side] = tuple(Side),
    names: Mapping[Side, str] | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    """Segment every scan that `out` has no current result for. A case that fails is recorded, and the rest go on."""
    out, model_file, labels_name = Path(out).absolute(), Path(model_file).absolute(), f"labels.{extension}"
    scans = batch_cases(Path(folder).absolute(), out, overwrite)
    check_format(Path(labels_name), dicom_seg=dicom_seg)
    load_model(model_file)
    order = Order(
        out,
        model_file,
        digest_of([model_file]),
        labels_name,
        dicom_seg,
        tuple(sides),
        structure_names(names),
        overwrite,
    )
    outcomes = {}
    progress(0, f"Segmenting {len(scans)} scans")
    for name, outcome in in_workers(partial(run_case, order), {case[0]: case for case in scans.items()}, jobs):
        outcomes[name] = outcome or Outcome(name, "failed", CRASHED)
        progress(len(outcomes) / len(scans), f"Segmenting {len(scans)} scans")
    ordered = [outcomes[name] for name in scans]
    write_summary(out, ordered)
    return ordered
