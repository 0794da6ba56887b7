import numpy as np
import pytest

from ParotidSegLib import Settings
from ParotidSegLib.methods.forest import method as forest
from ParotidSegLib.progress import silent


def stump(rows, labels, trees, seed):
    """A forest that always answers whether it has seen any gland."""
    leaf = {"roots": [0], "children": [[0, 0]], "feature": [0], "threshold": [0.0], "value": [float(labels.any())]}
    return {name: np.array(values) for name, values in leaf.items()}


@pytest.fixture(autouse=True)
def few_landmarks(monkeypatch):
    monkeypatch.setattr(forest, "_LANDMARKS", 600)


def test_the_second_stage_learns_from_maps_by_trees_that_have_not_seen_the_patient(space, ball, learning_by):
    calls = learning_by(forest, stump)
    examples = [ball(n, mirrored=side, miss_mm=(0, 99 * (n != 1), 0)) for n in range(3) for side in (False, True)]
    learned = forest.train(examples, space, Settings("forest", trees=7), silent)
    assert [jobs[0][2] for jobs in calls] == [3, 3, 3, 7]
    assert len({job[3] for jobs in calls for job in jobs}) == 4 * 9
    assert learned["stage0/0/value"].tolist() == [1, 0, 1]
    centre_maps = calls[-1][0][0][:, -9].reshape(3, -1)
    assert centre_maps.mean(axis=1).tolist() == [1, 0, 1]


def test_each_forest_learns_the_label_of_its_own_corner(space, ball, learning_by):
    calls, example = learning_by(forest, stump), ball(0)
    forest.train([example], space, Settings("forest", scenario="III"), silent)
    for (rows, labels, *_), corner in zip(calls[0], forest.CENTRE_AND_CORNERS, strict=True):
        voxels = np.rint(rows[:, -3:] / 2.5).astype(int) + 6
        np.testing.assert_array_equal(labels, example.gland(space.grid)[*(voxels + corner).T] > 0.5)


@pytest.mark.parametrize(("scenario", "cut"), [("IV", 0.5), ("extended", 0.42)])
def test_the_papers_scenarios_keep_the_papers_cut(space, ball, learning_by, scenario, cut):
    learning_by(forest, stump)
    assert forest.train([ball(0), ball(1)], space, Settings("forest", scenario=scenario), silent)["cut"] == cut
