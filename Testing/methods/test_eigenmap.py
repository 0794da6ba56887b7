import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from ParotidSegLib.methods.forest.eigenmap import Eigenmap, embed


def test_the_embedding_solves_the_generalised_eigenproblem():
    points = np.random.default_rng(0).random((80, 2)) * [3, 1]
    weights = np.exp(-cdist(points, points, "sqeuclidean") / 0.2)
    degrees = np.diag(weights.sum(axis=1))
    expected_values, expected = linalg.eigh(degrees - weights, degrees)
    values, vectors = embed(sparse.csr_array(weights), 4)
    np.testing.assert_allclose(values, expected_values[1:5], atol=1e-6)
    np.testing.assert_allclose(np.abs(vectors), np.abs(expected[:, 1:5]), atol=1e-3)


def test_new_patches_land_in_order_along_a_spiral():
    def spiral(turn):
        return np.c_[np.cos(turn), np.sin(turn), turn / 8].astype(np.float32)

    eigenmap, turns = Eigenmap.fitting(spiral(np.random.default_rng(0).uniform(0, 15, 2000))), np.linspace(1, 14, 99)
    coordinates = eigenmap(spiral(turns))
    assert coordinates.shape == (99, 20)
    assert abs(spearmanr(coordinates[:, 0], turns).statistic) > 0.999
