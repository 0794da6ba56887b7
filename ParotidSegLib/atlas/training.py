"""Training a model on an atlas."""

import json
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..alignment.template import shipped_template
from ..errors import FileInUse, ParotidSegError
from ..files import write_bytes
from ..methods import method_named
from ..methods.space import Example, Space
from ..model import AtlasSummary, Model, load_model
from ..network.reading import Network, shipped_network
from ..progress import Notify, Progress, silent, span
from ..settings import Settings
from ..sides import Side
from .cases import Atlas
from .checks import volume_ml
from .patients import group_patients
from .prepared import PreparedCase


def train(
    folder: Path | str,
    settings: Settings | None = None,
    *,
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Model:
    """Train on an atlas folder, or fetch the cached model if nothing that it depends on has changed.

    `notify` is told of everything that is left out, and why.
    """
    return trained_model(Atlas(folder, names, reviewed), settings or Settings(), progress, notify)


def trained_model(atlas: Atlas, settings: Settings, progress: Progress, notify: Notify) -> Model:
    """The cached model, trained now if need be. Training does not depend on the cut, so all cuts share one entry."""
    options = settings.in_effect | {"cut": None}
    for line in atlas.passed_over:
        notify(line)
    if cached := _cached(atlas, options):
        model, notes = cached
        for note in notes:
            notify(note)
        return model.with_cut(settings.cut)
    cases = atlas.prepared(settings.alignment, span(progress, 0, 0.25))
    problems = [(name, problem) for name, case in cases.items() for problem in case.problems]
    for name, problem in problems:
        notify(f"left out of {name}: {problem}")
    if not any(case.glands for case in cases.values()):
        raise ParotidSegError(f"the atlas {atlas.folder} has no usable gland; check-atlas shows why, case by case")
    patients, remarks = group_patients(cases, atlas.patients(cases))
    for remark in remarks:
        notify(remark)
    numbers = [patients[name] for name in cases]
    model = fit_model(list(cases.values()), replace(settings, cut=0.0), span(progress, 0.25, 1), numbers)
    notes = [f"left out of {name}: {atlas.shareable(name, problem)}" for name, problem in problems] + remarks
    with suppress(FileInUse):  # by another command, which wrote the same
        model.save(atlas.cache_entry(options, "parotidseg"), private=True)
        write_bytes(atlas.cache_entry(options, "json"), json.dumps(notes).encode(), private=True)
    atlas.prune_cache()
    return model.with_cut(settings.cut)


def _cached(atlas: Atlas, options: object) -> tuple[Model, list[str]] | None:
    try:
        notes = json.loads(atlas.cache_entry(options, "json").read_bytes())
        return load_model(atlas.cache_entry(options, "parotidseg")), notes
    except (ParotidSegError, OSError, ValueError):
        return None


def fit_model(
    cases: Sequence[PreparedCase],
    settings: Settings,
    progress: Progress = silent,
    patients: Sequence[int] = (),
    network: Network | None = None,
) -> Model:
    """`patients` has a number for each case; without it each is a patient. Their order and values do not matter.

    `network` is the one that the cases were prepared with, if that was not the built-in model's.
    """
    pairs = zip(cases, patients or range(len(cases)), strict=True)
    usable = sorted((pair for pair in pairs if pair[0].glands), key=lambda pair: pair[0].scan_digest or "")
    if not usable:
        raise ParotidSegError("there is no usable gland to train on; check-atlas shows why, case by case")
    cases, first_case = [case for case, _ in usable], dict[int, int]()
    examples = [
        Example(first_case.setdefault(patient, index), region, mask)
        for index, (case, patient) in enumerate(usable)
        for region, mask in case.glands.values()
    ]
    space = Space.fitting(examples, settings)
    learned = method_named(settings.method).train(examples, space, settings, progress)
    volumes = np.log([volume_ml(example.mask) for example in examples])
    medians = np.array([np.median(e.region.hu.resampled(e.mask.grid, order=0)[e.mask.array > 0]) for e in examples])
    spreads = ((float(values.mean()), float(values.std())) for values in (volumes, medians))
    digests = tuple(case.scan_digest or "" for case in cases)
    summary = AtlasSummary(len(cases), len(examples), *spreads)
    network = (network or shipped_network()) if settings.uses_network else None
    return Model(settings, shipped_template(), space, learned, summary, digests, network)
