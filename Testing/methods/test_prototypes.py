import numpy as np

from ParotidSegLib.methods.fusion.prototypes import Clustering, prototype_search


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
