"""Paired comparisons. A case's two glands are alike, so cases, not glands, are the independent units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_RESAMPLES = 10_000


@dataclass(frozen=True)
class Difference:
    """The mean difference, its 95% bootstrap interval, and the p of Wilcoxon's signed-rank test."""

    pairs: int
    mean: float
    low: float
    high: float
    p: float


def paired_difference(first: Mapping[tuple[str, str], float], second: Mapping[tuple[str, str], float]) -> Difference:
    """First minus second, over the (case, side) keys that both have."""
    from scipy.stats import wilcoxon

    keys = sorted(first.keys() & second.keys())
    _, cases = np.unique([case for case, _ in keys], return_inverse=True)
    sums, counts = np.bincount(cases, [first[key] - second[key] for key in keys]), np.bincount(cases)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    p = wilcoxon(sums / counts).pvalue if sums.any() else 1
    return Difference(len(keys), float(sums.sum() / len(keys)), float(low), float(high), float(p))
