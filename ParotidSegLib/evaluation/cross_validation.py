"""Cross-validation by patient."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..atlas.cases import Atlas, patient_numbers
from ..atlas.training import fit_model
from ..errors import ParotidSegError
from ..progress import Progress, silent, span
from ..settings import Settings
from ..sides import Side
from .scoring import Evaluation


def cross_validate(
    folder: Path | str,
    settings: Settings | Sequence[Settings] | None = None,
    *,
    folds: int | None = None,
    names: Mapping[Side, str] | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Leave one patient out, or one of `folds` groups of patients, for each of the settings.

    Folds share the reading and aligning of each case, which looks at no other case. All else is learned anew.
    """
    compared = {one.label: one for one in (settings if isinstance(settings, Sequence) else [settings or Settings()])}
    atlas, evaluation = Atlas(folder, names), Evaluation()
    prepared = {
        alignment: list(atlas.prepared(alignment, span(progress, 0, 0.05)).values())
        for alignment in {one.alignment for one in compared.values()}
    }
    patients, numbers = np.unique(patient_numbers(next(iter(prepared.values()))), return_inverse=True)
    folds = len(patients) if folds is None else folds
    if not 2 <= folds <= len(patients):
        raise ParotidSegError(f"cross-validation needs from 2 folds to one a patient ({len(patients)}), not {folds}")
    for fold in range(folds):
        held_out = numbers % folds == fold

        def report(fraction: float, step: str, fold: int = fold) -> None:
            progress(0.05 + 0.95 * (fold + fraction) / folds, f"Fold {fold + 1} of {folds}: {step.lower()}")

        models = {}
        for number, (label, one) in enumerate(compared.items()):
            cases = [case for case, out in zip(prepared[one.alignment], held_out, strict=True) if not out]
            steps = span(report, 0.9 * number / len(compared), 0.9 * (number + 1) / len(compared))
            models[label] = fit_model(cases, one, steps)
        for case, out in zip(atlas.cases.values(), held_out, strict=True):
            if out:
                report(0.9, "Scoring")
                evaluation.add_case(case, models)
    return evaluation
