"""Splitting the examples by patient, so that a second stage learns from first-stage maps of unseen patients."""

from collections.abc import Sequence

import numpy as np

from ..errors import ParotidSegError
from .space import Example

FOLDS = 3
"""More folds leave each learner more patients, for more time. In cross-validation they gained nothing."""


def patient_folds(examples: Sequence[Example]) -> np.ndarray:
    """The fold of each example."""
    patients, numbers = np.unique([example.patient for example in examples], return_inverse=True)
    if len(patients) < 2:
        raise ParotidSegError("a two-stage method needs at least 2 usable patients; add cases, or use the method nlm")
    return numbers % FOLDS
