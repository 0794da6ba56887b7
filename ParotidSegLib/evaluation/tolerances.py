"""The user's tolerances, and whether an evaluation meets them. One that cannot be judged is not met."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UsageError
from .measures import BIASES, OVERLAPS, badness, digits, titles
from .results import Results

_FORM = re.compile(r"(?:(mean|worst|loss):)?([\w-]+)=(\d+\.?\d*|\.\d+)")
_ROUNDING = 1e-9
"""Sums of the same numbers in another order differ by less, and one voxel changes any measure by more."""


@dataclass(frozen=True)
class Tolerance:
    kind: str
    """`mean`; `worst`, of any gland; or `loss`, by which the first source's mean may be worse than another's."""
    measure: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Tolerance":
        if not (found := _FORM.fullmatch("".join(text.lower().split()))):
            raise UsageError(
                f"cannot read the tolerance {text!r}; write dice=0.8, worst:dice=0.6 or loss:dice=0.01, "
                "with a decimal point and no sign or unit"
            )
        tolerance = cls(found[1] or "mean", found[2].replace("-", "_"), float(found[3]))
        if tolerance.measure not in titles():
            raise UsageError(f"the tolerance {text!r} names no measure; use one of {', '.join(titles())}")
        if tolerance.measure in OVERLAPS and tolerance.limit > 1:
            raise UsageError(f"the tolerance {text!r} is out of range: {tolerance.measure} runs from 0 to 1")
        return tolerance

    def __str__(self) -> str:
        return f"{self.kind}:{self.measure}={self.limit:g}".removeprefix("mean:")

    @property
    def demand(self) -> str:
        if self.kind != "loss" and self.measure in BIASES:
            return f"within ±{self.limit:g}"
        return f"at {'least' if self.kind != 'loss' and self.measure in OVERLAPS else 'most'} {self.limit:g}"

    def allows(self, value: float) -> bool:
        if self.kind == "loss":
            return value <= self.limit + _ROUNDING
        return badness(self.measure, value) <= badness(self.measure, self.limit) + _ROUNDING

    def shown(self, value: float) -> str:
        """With as many decimals as it takes for the figure to bear out the outcome."""
        texts = (f"{value:z.{decimals}f}" for decimals in range(digits(self.measure), 17))
        return next((text for text in texts if self.allows(float(text)) == self.allows(value)), repr(value))


@dataclass(frozen=True)
class Check:
    setting: str
    subject: str
    demand: str
    found: str
    outcome: str
    """pass, fail or not judged."""

    def __str__(self) -> str:
        return f"{self.outcome}: {self.setting}: {self.subject} must be {self.demand}; found: {self.found}"


@dataclass(frozen=True)
class Verdict:
    checks: list[Check]
    passed: bool | None
    """None without tolerances."""
    words: str


def read_tolerances(texts: Sequence[str], sources: int) -> list[Tolerance]:
    tolerances = [Tolerance.parse(text) for text in texts]
    if sources < 2 and (loss := next((one for one in tolerances if one.kind == "loss"), None)):
        raise UsageError(f"the tolerance {loss} compares sources; give a --model and another, or --contours")
    return tolerances


def judge(results: Results, tolerances: Sequence[Tolerance]) -> Verdict:
    if not tolerances:
        return Verdict([], None, "No tolerances were given, so nothing was judged.")
    checks, (first, *others) = [], results.settings
    for setting in results.judged:
        lost = len(results.glands) - len(results.values(setting)) + results.failures(setting)
        checks.append(Check(setting, "Glands that failed or are missing", "0", str(lost), "fail" if lost else "pass"))
        if unreadable := sum(one.is_unreadable for one in results.unscored):
            checks.append(Check(setting, "Cases or files that could not be read", "0", str(unreadable), "fail"))
        for tolerance in tolerances:
            if tolerance.kind != "loss":
                checks.append(_check(results, tolerance, setting))
            elif setting == first:
                checks += [_check(results, tolerance, setting, other) for other in others]
    failing = {check.setting for check in checks if check.outcome != "pass"}
    outcomes = [f"{name} {'does not meet' if name in failing else 'meets'} the tolerances" for name in results.judged]
    words = f"{'Fail' if failing else 'Pass'}: {'; '.join(outcomes)}, on {len(results.glands)} glands."
    if results.unscored:
        words += f" Cases or glands left out for want of a usable reference: {len(results.unscored)}."
    return Verdict(checks, not failing, words)


def _check(results: Results, tolerance: Tolerance, setting: str, *rivals: str) -> Check:
    """Only a measure that every gland has is judged: those that lack it are often the worst."""
    measure, total = tolerance.measure, len(results.glands)
    what = {"mean": "mean", "worst": "worst gland", "loss": f"loss in the mean against {''.join(rivals)}"}
    subject = f"{titles(results.surface_mm)[measure]}, {what[tolerance.kind]}"
    values = {name: list(results.values(name, measure).values()) for name in (setting, *rivals)}
    for name, found in values.items():
        if len(found) < total:
            lack = f"{name} has no value for {total - len(found)} of {total} glands"
            return Check(setting, subject, tolerance.demand, lack, "not judged")
    mean, *rival_means = (float(np.mean(found)) for found in values.values())
    if tolerance.kind == "loss":
        value = badness(measure, mean) - badness(measure, rival_means[0])
    else:
        value = mean if tolerance.kind == "mean" else max(values[setting], key=lambda one: badness(measure, one))
    outcome = "pass" if tolerance.allows(value) else "fail"
    return Check(setting, subject, tolerance.demand, tolerance.shown(value), outcome)
