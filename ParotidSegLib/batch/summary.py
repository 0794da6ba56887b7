"""A batch's table and contact sheet. They cover the whole output folder, whichever batch a case came from."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

from ..files import check_output, write_bytes
from ..io.listing import entries
from ..progress import Notify
from ..reports.documents import csv_bytes, html_bytes
from ..reports.publishing import checksum, publish
from ..sides import Side
from .case import FAILED, PASSED_OVER, SKIPPED, Outcome
from .record import PREVIEW, RECORD, Facts, Record, remarks
from .trends import trends

SUMMARY = "summary.csv"
SHEET = "index.html"
LEDGER = "parotidseg-batches.json"
_GLAND_COLUMNS = ("volume_ml", "mean_hu", "confidence", "reasons")
_COLUMNS: tuple[str, ...] = (
    "case",
    "status",
    *(f"{side.word}_{column}" for side in Side for column in _GLAND_COLUMNS),
    "message",
)
_DOSE_COLUMNS = ("mean_dose_gy", "median_dose_gy", "v30_percent")
_COLUMNS += (*asdict(Facts()), *(f"{side.word}_{column}" for side in Side for column in _DOSE_COLUMNS))
_EARLIER = "from an earlier batch"


@dataclass(frozen=True)
class _Ledger:
    """What the cases' records do not hold."""

    checksums: dict[str, str] = field(default_factory=dict)
    """Of the table and the sheet, as we wrote them."""
    without_result: dict[str, list[tuple[str, str, str, dict]]] = field(default_factory=dict)
    """For each folder of scans, the name, status, message and facts of what failed or was passed over."""

    @classmethod
    def read(cls, out: Path) -> "_Ledger":
        try:
            return cls(**json.loads((out / LEDGER).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()  # The table then counts as the user's, and is kept.


def check_replaceable(out: Path, overwrite: bool) -> None:
    """Files of the reports' names in a folder that no batch has written to are somebody else's."""
    is_our_sheet = (out / SHEET).is_file() and b"<title>ParotidSeg: Batch" in (out / SHEET).read_bytes()
    is_ours = is_our_sheet or (out / LEDGER).exists() or any(out.glob(f"*/{RECORD}"))
    for name in (SUMMARY, SHEET):
        check_output(out / name, overwrite=overwrite or is_ours)


def write_summary(out: Path, source: str, outcomes: Sequence[Outcome], notify: Notify) -> list[Path]:
    """Write the table and the sheet after a batch on the folder with the key `source`, and return where they are."""
    ledger = _Ledger.read(out)
    ledger.without_result.pop(source, None)
    again = {case.name for case in outcomes if case.facts.patient}
    earlier = _earlier_results(out, source, outcomes) + [
        Outcome(name, status, f"{_EARLIER}; {message}", facts=Facts(**facts))
        for rows in ledger.without_result.values()
        for name, status, message, facts in rows
        if not (facts["patient"] and name in again)
    ]
    cases = sorted([*outcomes, *earlier], key=lambda case: (case.status == PASSED_OVER, case.name))
    paths = []
    for name, content in ((SUMMARY, _table(cases)), (SHEET, _sheet(cases))):
        paths.append(publish(out / name, content, ledger.checksums.get(name, ""), notify))
        if paths[-1].name == name:
            ledger.checksums[name] = checksum(content)
    ledger.without_result[source] = [
        (case.name, case.status, case.message, asdict(case.facts)) for case in outcomes if not case.glands
    ]
    write_bytes(out / LEDGER, json.dumps(asdict(ledger), indent=1).encode())
    return paths


def _earlier_results(out: Path, source: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A case that failed before it found a folder of its own does not hide its namesake from another batch."""
    listed = {(out / case.name).resolve() for case in outcomes if case.status != PASSED_OVER}
    return [
        Outcome(
            folder.name,
            SKIPPED,
            "; ".join([_EARLIER, *remarks(folder, record)]),
            record.glands,
            facts=record.facts,
            doses=record.doses.glands,
        )
        for folder in (entries(out)[1] if out.is_dir() else [])
        if (record := Record.read(folder)) and (folder.resolve() not in listed or record.source not in (source, ""))
    ]


def _table(cases: Sequence[Outcome]) -> bytes:
    rows = []
    for case in cases:
        row = {"case": case.name, "status": case.status if case.status in (FAILED, PASSED_OVER) else "ok"}
        for gland in case.glands:
            values = asdict(gland) | {"reasons": " ".join(gland.reasons)}
            row |= {f"{gland.side}_{column}": values[column] for column in _GLAND_COLUMNS}
        for side, dose in case.doses.items():
            row |= {f"{side}_{column}": getattr(dose, column) for column in _DOSE_COLUMNS}
        rows.append(row | {"message": case.message} | asdict(case.facts))
    return csv_bytes(_COLUMNS, rows)


def _sheet(cases: Sequence[Outcome]) -> bytes:
    done = sorted((case for case in cases if case.glands), key=lambda case: min(g.confidence for g in case.glands))
    return html_bytes(
        "contact_sheet.html",
        failed=[case for case in cases if case.status == FAILED],
        passed_over=[case for case in cases if case.status == PASSED_OVER],
        done=done,
        trends=trends(done),
        links={case.name: quote(os.fsencode(f"{case.name}/{PREVIEW}")) for case in done},
    )
