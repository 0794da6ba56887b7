"""A batch's table and contact sheet."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from ..files import check_output
from ..reports.documents import write_csv, write_html
from ..sides import Side
from .case import PREVIEW, Outcome

SUMMARY = "summary.csv"
SHEET = "index.html"
_GLAND_COLUMNS = ("volume_ml", "mean_hu", "confidence", "reasons")
_COLUMNS = ("case", "status", *(f"{side.word}_{column}" for side in Side for column in _GLAND_COLUMNS), "message")


def check_replaceable(out: Path, overwrite: bool) -> None:
    """An earlier batch's summary is rewritten freely; another file of its name is not."""
    for path, sign in ((out / SUMMARY, ",".join(_COLUMNS)), (out / SHEET, "<title>ParotidSeg: Batch")):
        check_output(path, overwrite=overwrite or (path.is_file() and sign.encode() in path.read_bytes()))


def write_summary(out: Path, outcomes: Sequence[Outcome]) -> None:
    rows = []
    for outcome in outcomes:
        row = {"case": outcome.name, "status": "failed" if outcome.status == "failed" else "ok"}
        for gland in outcome.glands:
            values = asdict(gland) | {"reasons": " ".join(gland.reasons)}
            row |= {f"{gland.side}_{column}": values[column] for column in _GLAND_COLUMNS}
        rows.append(row | {"message": outcome.message})
    write_csv(out / SUMMARY, _COLUMNS, rows)
    cases = sorted(outcomes, key=lambda case: min((gland.confidence for gland in case.glands), default=-1))
    links = {case.name: quote(os.fsencode(f"{case.name}/{PREVIEW}")) for case in cases}
    write_html(out / SHEET, "contact_sheet.html", cases=cases, links=links)
