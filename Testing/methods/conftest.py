"""Tiny examples that need no scan and no alignment, and a stand-in for the learners' processes."""

from contextlib import nullcontext

import numpy as np
import pytest

from ParotidSegLib.alignment.affine import Fit
from ParotidSegLib.alignment.region import Region
from ParotidSegLib.alignment.template import MIRROR
from ParotidSegLib.methods.space import Example, Space
from ParotidSegLib.volume import Grid, Volume, transform

GRID = Grid.spanning((-15, -15, -15), (15, 15, 15), (2.5, 2.5, 2.5))


@pytest.fixture(scope="session")
def space():
    points = np.linalg.norm(GRID.points(), axis=1).reshape(GRID.shape)
    return Space(GRID, GRID.spacing_mm, np.clip(1.4 - points / 10, 0, 1).astype(np.float32))


@pytest.fixture(scope="session")
def ball():
    """Makes an example whose gland is a ball in fat. Its contour may miss it by `miss_mm`, in the scan's (x, y, z)."""

    def make(patient, *, mirrored=False, miss_mm=(0, 0, 0)):
        random, matrix = np.random.default_rng([patient, mirrored]), MIRROR if mirrored else np.eye(4)
        centre = transform(matrix, random.uniform(-2.5, 2.5, 3))

        def share(centre):
            return np.clip(0.5 + (8.5 - np.linalg.norm(GRID.points() - centre, axis=1)) / 4, 0, 1).reshape(GRID.shape)

        hu = Volume((100 * share(centre) - 80 + random.normal(0, 5, GRID.shape)).astype(np.float32), GRID)
        return Example(patient, Region(hu, Fit(matrix, 1, 1)), Volume(share(centre + miss_mm), GRID))

    return make


@pytest.fixture
def learning_by(monkeypatch):
    """Puts `learner` in place of a method's scikit-learn, and returns the list of the jobs of each call."""

    def replace(method, learner):
        calls = []

        def learn(jobs, progress, step):
            calls.append(jobs)
            return [learner(*job) for job in jobs]

        monkeypatch.setattr(method, "learner_processes", lambda most: nullcontext(learn))
        return calls

    return replace
