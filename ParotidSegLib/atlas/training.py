"""Training a model on an atlas."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..alignment.template import shipped_template
from ..errors import ParotidSegError
from ..files import atomic
from ..methods import method_named
from ..methods.space import Example, Space
from ..model import AtlasSummary, Model, load_model
from ..progress import Progress, silent, span
from ..settings import Settings
from ..sides import Side
from .cache import key_of
from .cases import Atlas, patient_numbers
from .prepared import PreparedCase

Notify = Callable[[str], None]


def train(
    folder: Path | str,
    settings: Settings | None = None,
    *,
    names: Mapping[Side, str] | None = None,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Model:
    """Train on an atlas folder, or fetch the cached model if neither its files nor the settings have changed.

    `notify` is told of everything that is left out, and why.
    """
    return load_model(trained_model_file(Atlas(folder, names), settings or Settings(), progress, notify))


def trained_model_file(atlas: Atlas, settings: Settings, progress: Progress, notify: Notify) -> Path:
    """The cached model's file, trained now if need be."""
    path = atlas.cache / f"{atlas.key}.{key_of(settings.to_arguments())}.parotidseg"
    notes_path = path.with_suffix(".json")
    with suppress(ParotidSegError, OSError, ValueError):
        notes = json.loads(notes_path.read_bytes())
        load_model(path)
        for note in notes:
            notify(note)
        return path
    cases = atlas.prepared(settings.alignment, span(progress, 0, 0.25))
    notes = [f"left out of {name}: {problem}" for name, case in cases.items() for problem in case.problems]
    for note in notes:
        notify(note)
    if not any(case.glands for case in cases.values()):
        raise ParotidSegError(f"the atlas {atlas.folder} has no usable gland; check-atlas shows why, case by case")
    fit_model(list(cases.values()), settings, span(progress, 0.25, 1)).save(path, private=True)
    with atomic(notes_path) as partial:
        partial.touch(0o600)
        partial.write_text(json.dumps(notes))
    return path


def fit_model(cases: Sequence[PreparedCase], settings: Settings, progress: Progress = silent) -> Model:
    """The order and the names of the cases do not matter."""
    cases = sorted((case for case in cases if case.glands), key=lambda case: case.scan_digest or "")
    if not cases:
        raise ParotidSegError("there is no usable gland to train on; check-atlas shows why, case by case")
    examples = [
        Example(patient, region, mask)
        for case, patient in zip(cases, patient_numbers(cases), strict=True)
        for region, mask in case.glands.values()
    ]
    space = Space.fitting(examples, settings)
    learned = method_named(settings.method).train(examples, space, settings, progress)
    volumes = np.log([example.mask.array.sum() * example.mask.grid.voxel_ml for example in examples])
    medians = np.array([np.median(e.region.hu.resampled(e.mask.grid, order=0)[e.mask.array > 0]) for e in examples])
    spreads = ((float(values.mean()), float(values.std())) for values in (volumes, medians))
    digests = tuple(case.scan_digest or "" for case in cases)
    return Model(
        settings, shipped_template(), space, learned, AtlasSummary(len(cases), len(examples), *spreads), digests
    )
