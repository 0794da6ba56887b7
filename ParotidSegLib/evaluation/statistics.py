"""Means and paired comparisons. A patient's glands are alike, so patients, not glands, are the independent units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

ByGland = Mapping[tuple[str, str], float]
"""A value for each case and side."""


@dataclass(frozen=True)
class Estimate:
    glands: int
    mean: float
    lowest: float
    interval: tuple[float, float] | None = None
    """Of 95%. One patient gives none."""
    p: float | None = None
    """Of the t test that the mean is 0."""


def estimate(values: ByGland, patients: Mapping[str, int]) -> Estimate | None:
    """The mean over glands, with Student's interval from the spread between patients.

    A bootstrap's would be too narrow for the ten or twenty patients that a clinic commissions on.
    """
    from scipy.special import stdtr, stdtrit

    if not values:
        return None
    sums, counts = _by_patient(values, patients)
    mean, lowest, number = float(sums.sum() / len(values)), min(values.values()), len(sums)
    if number == 1:
        return Estimate(len(values), mean, lowest)
    error = np.sqrt(((sums - mean * counts) ** 2).sum() * number / (number - 1)) / len(values)
    margin = float(stdtrit(number - 1, 0.975) * error)
    p = float(2 * stdtr(number - 1, -abs(mean) / error)) if error else None
    return Estimate(len(values), mean, lowest, (mean - margin, mean + margin), p)


def differences(first: ByGland, second: ByGland) -> ByGland:
    """First minus second, for the glands that both have."""
    return {key: first[key] - second[key] for key in sorted(first.keys() & second.keys())}


def _by_patient(values: ByGland, patients: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of each one's values. Without `patients`, each case is one."""
    _, numbers = np.unique([patients[case] if patients else case for case, _ in values], return_inverse=True)
    return np.bincount(numbers, list(values.values())), np.bincount(numbers)
