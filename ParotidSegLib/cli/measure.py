"""Measure the volume, density and dose of the contours that a folder's cases already have."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import ParotidSegError
from ..files import check_output
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="cases in any form that an atlas takes")
    options.add_output(parser, "OUT", "the folder for measures.csv")
    options.add_doses(parser)
    parser.add_argument("--jobs", type=options.count, help="cases at a time (default: one a core)")
    options.add_structures(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..measuring import DOSE_REFUSED, FAILED, MEASURES, measure, write_measures

    out, overwrite = arguments.output, arguments.overwrite
    if out.exists() and not out.is_dir():
        raise ParotidSegError(f"the output {out} is a file; give a folder")
    check_output(out / MEASURES, overwrite=overwrite)
    rows = measure(
        arguments.folder,
        names=options.structures(arguments),
        doses=arguments.doses,
        jobs=arguments.jobs,
        progress=console.progress,
        notify=console.note,
    )
    table = write_measures(rows, out, overwrite=overwrite, notify=console.note)
    for row in rows:
        if row.details:
            console.note(f"{row.case} {row.side}".rstrip() + f": {row.details}")
    glands, with_dose = (
        sum(row.volume_ml is not None for row in rows),
        sum(row.mean_dose_gy is not None for row in rows),
    )
    failed = len({row.case for row in rows if row.status in (FAILED, DOSE_REFUSED)})
    values = {"table": table, "glands": glands, "with_dose": with_dose, "failed": failed}
    console.result(values, f"Measured {glands} glands, {with_dose} with a dose. Wrote {table}")
    if failed:
        raise ParotidSegError(f"{failed} cases or their doses could not be read; {table} says why")
    if not glands:
        raise ParotidSegError(f"no gland could be measured; {table} says why")
