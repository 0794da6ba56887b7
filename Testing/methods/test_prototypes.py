import numpy as np
import pytest

from ParotidSegLib.methods.fusion.prototypes import Clustering, prototype_search
from ParotidSegLib.methods.search import ApproximateSearch, NearestOfEach, cell_centres


def test_a_patients_own_labels_have_no_say_in_the_votes_on_that_patient():
    random = np.random.default_rng(0)
    descriptors, patients = random.normal(size=(4000, 4)).astype(np.float32), np.arange(4000) % 40
    labels = np.where(patients == 7, 255, 0).astype(np.uint8)[:, None].repeat(8, axis=1)
    clustering, weights = Clustering(descriptors, labels, patients), random.uniform(0.5, 1, 4000)
    prototypes = clustering.prototypes(weights)
    _, own = prototype_search(prototypes.descriptors, prototypes.cells)(descriptors[patients == 7], 3)
    assert prototypes.vote(own).mean() > 0.04
    assert prototypes.vote(own, clustering.share(7, weights)).max() < 0.005


def test_no_prototype_is_one_patients():
    descriptors, patients = np.random.default_rng(0).normal(size=(4000, 4)).astype(np.float32), np.arange(4000) % 40
    descriptors[patients == 3] += 50
    prototypes = Clustering(descriptors, np.zeros((4000, 8), np.uint8), patients).prototypes(np.ones(4000))
    assert prototypes.patients.min() >= 5
    assert prototypes.descriptors.max() < 10


@pytest.mark.parametrize("kept", [900, 12])
def test_searching_cell_by_cell_finds_what_the_inverted_file_does(kept):
    """With few rows, most cells are empty."""
    queries, rows = np.split(np.random.default_rng(0).normal(size=(5900, 8)).astype(np.float32), [5000])
    cells = cell_centres(rows)
    expected = ApproximateSearch(rows[:kept], cells, 3)(queries, 1)[1][:, 0]
    assert (NearestOfEach(queries, cells, 3)(rows[:kept]) != np.maximum(expected, 0)).sum() <= 2  # ties in rounding
