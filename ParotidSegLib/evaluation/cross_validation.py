"""Cross-validation by patient."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..atlas.cases import Atlas
from ..atlas.patients import group_patients
from ..atlas.prepared import PreparedCase
from ..atlas.training import fit_model
from ..errors import ParotidSegError
from ..network.reading import shipped_network
from ..progress import Notify, Progress, silent, span
from ..settings import Settings
from ..sides import Side
from .scoring import Evaluation


def cross_validate(
    folder: Path | str,
    settings: Settings | Sequence[Settings] | None = None,
    *,
    folds: int | None = None,
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Evaluation:
    """Leave one patient out, or one of `folds` groups of patients, for each of the settings.

    Folds share the reading and aligning of each case, which looks at no other case. All else is learned anew.
    """
    wanted = settings if isinstance(settings, Sequence) else [settings or Settings()]
    atlas, evaluation = Atlas(folder, names, reviewed), Evaluation()
    prepared = {
        alignment: atlas.prepared(alignment, span(progress, 0, 0.05))
        for alignment in dict.fromkeys(one.alignment for one in wanted)
    }
    first = next(iter(prepared.values()))
    compared = {one.label: one for one in _unseen(wanted, first, notify)}
    patient_of, remarks = group_patients(first, atlas.patients(first))
    for line in (*atlas.passed_over, *remarks):
        notify(line)
    evaluation.add_unreadable(atlas.unreadable, notify)
    fold_of, folds = _folds(patient_of, {patient_of[name] for name, case in first.items() if case.glands}, folds)
    for fold in range(folds):

        def report(fraction: float, step: str, fold: int = fold) -> None:
            progress(0.05 + 0.95 * (fold + fraction) / folds, f"Fold {fold + 1} of {folds}: {step.lower()}")

        training = [name for name in atlas.cases if fold_of[name] != fold]
        models = {}
        for number, (label, one) in enumerate(compared.items()):
            cases = [prepared[one.alignment][name] for name in training]
            steps = span(report, 0.9 * number / len(compared), 0.9 * (number + 1) / len(compared))
            models[label] = fit_model(cases, one, steps, [patient_of[name] for name in training])
        for name, case in atlas.cases.items():
            if fold_of[name] == fold:
                report(0.9, "Scoring")
                evaluation.add_case(case, models, notify)
    evaluation.patients = patient_of
    evaluation.check_not_empty(folder)
    return evaluation


def _unseen(wanted: Sequence[Settings], cases: Mapping[str, PreparedCase], notify: Notify) -> Sequence[Settings]:
    """The settings, but without the built-in network if that has learned from any of the cases."""
    known = [name for name, case in cases.items() if case.scan_digest in shipped_network().scan_digests]
    if not known or not any(one.uses_network for one in wanted):
        return wanted
    notify(f"the built-in model has learned from {len(known)} of these cases, so fusion runs with --no-pretrained")
    return [replace(one, pretrained=False) for one in wanted]


def _folds(patient_of: dict[str, int], usable: set[int], folds: int | None) -> tuple[dict[str, int], int]:
    """Each case's fold, and their number. A patient who teaches nothing joins the first fold."""
    folds = len(usable) if folds is None else folds
    if not 2 <= folds <= len(usable):
        raise ParotidSegError(
            f"cross-validation needs from 2 folds to one a patient with a usable gland ({len(usable)}), not {folds}"
        )
    ranks = {patient: rank for rank, patient in enumerate(sorted(usable))}
    return {name: ranks.get(patient, 0) % folds for name, patient in patient_of.items()}, folds
