"""Each gland's volume over time, for the patients that have several scans."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from .case import Outcome

_AXIS_STEP_ML = 10


@dataclass(frozen=True)
class Point:
    case: str
    x: float
    y: float
    """Both from 0 to 1, rightwards and upwards."""
    is_doubtful: bool


@dataclass(frozen=True)
class Trend:
    patient: str
    scans: list[Outcome]
    """In order of date, and those without one last."""
    dates: list[date]
    """Of the scans that are plotted."""
    top_ml: int
    lines: dict[str, list[Point]]
    """By side. A gland that was not found has no point."""

    def volume_ml(self, scan: Outcome, side: str) -> float | None:
        return next((gland.volume_ml for gland in scan.glands if gland.side == side and gland.volume_ml), None)

    def change(self, scan: Outcome, side: str) -> float | None:
        """Since the first dated scan that has the gland, as a fraction."""
        first = next((one for one in self.scans if _day(one) and self.volume_ml(one, side)), scan)
        start, now = self.volume_ml(first, side), self.volume_ml(scan, side)
        return now / start - 1 if start and now and _day(scan) and first is not scan else None


def trends(results: Sequence[Outcome]) -> list[Trend]:
    by_patient = defaultdict(list)
    for result in sorted(results, key=lambda result: (_day(result) or date.max, result.name)):
        by_patient[result.facts.patient].append(result)
    return [_trend(patient, scans) for patient, scans in sorted(by_patient.items()) if patient and len(scans) > 1]


def _trend(patient: str, scans: list[Outcome]) -> Trend:
    dated = [(day, scan) for scan in scans if (day := _day(scan))]
    largest_ml = max(gland.volume_ml for scan in scans for gland in scan.glands)
    top_ml = (int(largest_ml // _AXIS_STEP_ML) + 1) * _AXIS_STEP_ML
    lines: dict[str, list[Point]] = {gland.side: [] for scan in scans for gland in scan.glands}
    for day, scan in dated:
        x = (day - dated[0][0]).days / max((dated[-1][0] - dated[0][0]).days, 1)
        for gland in scan.glands:
            if gland.volume_ml:
                lines[gland.side].append(Point(scan.name, x, gland.volume_ml / top_ml, bool(gland.reasons)))
    return Trend(patient, scans, [day for day, _ in dated], top_ml, lines)


def _day(result: Outcome) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(result.facts.date)
    return None
