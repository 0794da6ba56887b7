"""The paired comparison of the manual's tables, which have 30 or more patients."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import wilcoxon

from ParotidSegLib.evaluation.statistics import differences

RESAMPLES = 10_000


@dataclass(frozen=True)
class Difference:
    """The mean difference, its 95% bootstrap interval, and the p of Wilcoxon's signed-rank test."""

    pairs: int
    mean: float
    low: float
    high: float
    p: float


def paired_difference(first, second):
    """First minus second by case."""
    values = differences(first, second)
    cases = np.unique([case for case, _ in values], return_inverse=True)[1]
    sums, counts = np.bincount(cases, list(values.values())), np.bincount(cases)
    draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    p = wilcoxon(sums / counts).pvalue if sums.any() else 1
    return Difference(len(values), float(sums.sum() / len(values)), float(low), float(high), float(p))
