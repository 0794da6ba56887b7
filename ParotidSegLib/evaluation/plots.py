"""Where the marks of the report's plots go, in percent of each axis. `reports/plots.html` draws them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .edits import DIRECTIONS
from .results import Results

_MOST_STEPS = 6
_LIMITS_SD = 1.96
"""The limits of agreement hold 95% of the glands."""


@dataclass(frozen=True)
class Axis:
    """Runs between round numbers."""

    ticks: list[float]

    @classmethod
    def holding(cls, values: Iterable[float]) -> "Axis":
        low, high = min(values := list(values)), max(values)
        span = high - low if high - low > 1e-3 else 1
        unit = 10 ** math.floor(math.log10(span / _MOST_STEPS))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * _MOST_STEPS >= span)
        first, last = math.floor(low / step), math.ceil(high / step)
        if first == last:
            first, last = first - 1, last + 1
        return cls([round(number * step, 9) for number in range(first, last + 1)])

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def bland_altman(results: Results, measure: str, of_reference: str) -> list[dict[str, Any]]:
    """A plot for each setting that has the measure, all on the same axes."""
    plots: list[dict[str, Any]] = []
    for setting in results.settings:
        ours, theirs = results.values(setting, measure), results.values(setting, of_reference)
        points = [
            ((ours[key] + theirs[key]) / 2, ours[key] - theirs[key], ", ".join(key)) for key in ours if key in theirs
        ]
        if errors := [error for _, error, _ in points]:
            bias, spread = np.mean(errors), _LIMITS_SD * np.std(errors, ddof=1) if len(errors) > 1 else None
            limits = [] if spread is None else [bias - spread, bias + spread]
            plots.append({"setting": setting, "points": points, "bias": bias, "limits": limits})
    if not plots:
        return []
    means, errors, _ = map(list, zip(*(point for plot in plots for point in plot["points"]), strict=True))
    x, y = Axis.holding(means), Axis.holding([0, *errors, *(limit for plot in plots for limit in plot["limits"])])
    return [plot | {"x": x, "y": y} for plot in plots]


def error_bars(results: Results) -> list[dict[str, Any]]:
    """For each setting, the mean volume that is missed, as a negative number, and extra in each direction."""
    bars = {
        setting: {
            way: (-missed, results.mean(setting, f"extra_{way}_ml") or 0.0)
            for way in DIRECTIONS
            if (missed := results.mean(setting, f"missed_{way}_ml")) is not None
        }
        for setting in results.settings
    }
    longest = max((abs(end) for ways in bars.values() for ends in ways.values() for end in ends), default=0)
    x = Axis.holding([-1.25 * longest, 1.25 * longest])  # with room for the figures
    return [{"setting": setting, "bars": ways, "x": x} for setting, ways in bars.items() if ways]


def boxes(results: Results, measure: str) -> dict[str, Any] | None:
    """Each setting's quartiles and glands, for the glands that all have."""
    values = {setting: results.values(setting, measure, common=True) for setting in results.settings}
    rows = [
        {"setting": setting, "points": found, "quartiles": np.percentile(list(found.values()), (25, 50, 75))}
        for setting, found in values.items()
        if found
    ]
    every = [value for found in values.values() for value in found.values()]
    return {"rows": rows, "x": Axis.holding(every)} if rows else None
