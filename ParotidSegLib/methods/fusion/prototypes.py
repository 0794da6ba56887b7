"""Non-local means over prototypes: means of similar atlas patches, with the means of their label patches.

A fixed number of prototypes keeps the search as fast for a large atlas as for a small one, and none is a patient's.
The nearest prototypes count by the patches behind them, whatever their distance: Wachinger's equation 6 is not used.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..search import ApproximateSearch, NearestOfEach, cell_centres

_PATCHES_A_PROTOTYPE = 6
"""For a small atlas. Fewer keep more detail, but their labels are noisier."""
_MOST_PROTOTYPES = 24_000
"""Bounds the model's size and the search's time. In cross-validation more gained nothing."""
_ROUNDS = 4
"""Of k-means. Each costs a search for every patch, and moves the centres less than the one before."""
_PATIENTS_A_PROTOTYPE = 5
"""The least number, so that no prototype shows one person. More would dissolve the rarer patterns."""
_PATIENTS_A_STEP = 8
"""That number starts at 1 and grows by 1 with so many patients, because a small atlas would keep too few clusters."""
_BROAD = 2, 16
"""Broad clusters' patients a step, and patches a prototype. The built-in model's 11 patients must reach the least."""
_LARGEST_SHARES = 2.5
"""One patient may hold so many equal shares among that number: half of a prototype, in a large atlas."""
_VOTE_PROBES, _CLUSTER_PROBES = 4, 3
"""The cells searched, at a cost in time. In cross-validation more probes gained nothing."""
_LEAST_WEIGHT = 0.1
"""Where leaving a patient out leaves next to nothing, the vote fades to 0 and does not magnify rounding errors."""


def _membership(classes: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))), (count, len(classes))
    )


def prototype_search(descriptors: np.ndarray, cells: np.ndarray) -> ApproximateSearch:
    return ApproximateSearch(descriptors, cells, _VOTE_PROBES)


@dataclass(frozen=True, eq=False)
class Prototypes:
    descriptors: np.ndarray
    cells: np.ndarray
    labels: np.ndarray
    """Label patches, from 0 to 255."""
    weights: np.ndarray
    """The summed weight of the patches behind each prototype."""
    patients: np.ndarray
    """The number of patients behind each prototype."""

    def vote(self, found: np.ndarray, without: "Share | None" = None) -> np.ndarray:
        """The mean label patch of each row of prototypes, leaving out one patient's share if it is given."""
        starts = np.arange(0, found.size + 1, found.shape[1])
        near = sparse.csr_array(
            ((found >= 0).ravel().astype(np.float32), np.maximum(found, 0).ravel(), starts),
            (len(found), len(self.weights)),
        )
        sums, weights = near @ self._sums, near @ self.weights
        if without is not None:
            own = near @ without.membership
            sums, weights = sums - own @ without.labels, weights - own.sum(axis=1)
        return np.clip(sums / np.maximum(weights, _LEAST_WEIGHT)[:, None], 0, 1)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.labels * (self.weights[:, None] / 255)


@dataclass(frozen=True, eq=False)
class Share:
    """What one patient's patches add to the prototypes."""

    membership: sparse.csr_array
    labels: np.ndarray


class Clustering:
    """K-means over the atlas's patches. A cluster of too few patients, or mostly of one, is dissolved.

    `broad` clusters are fewer and mix more patients, which suits a model whose network supplies the detail.
    """

    def __init__(self, descriptors: np.ndarray, labels: np.ndarray, patients: np.ndarray, broad: bool = False) -> None:
        self._descriptors, self._labels, self._patients = descriptors, labels, patients
        step, size = _BROAD if broad else (_PATIENTS_A_STEP, _PATCHES_A_PROTOTYPE)
        least = min(_PATIENTS_A_PROTOTYPE, 1 + (len(np.unique(patients)) - broad) // step)
        count = min(_MOST_PROTOTYPES, len(descriptors) // size)
        centres = descriptors[np.random.default_rng(0).permutation(len(descriptors))[:count]]
        self.cells = cell_centres(centres)
        nearest = NearestOfEach(descriptors, self.cells, _CLUSTER_PROBES)
        of_patient = sparse.csr_array(_membership(patients, patients.max() + 1).T)
        for _ in range(_ROUNDS):
            members = _membership(nearest(centres), len(centres))
            counts = members @ of_patient
            breadth, largest = (counts > 0).sum(axis=1), counts.max(axis=1).toarray().ravel()
            kept = (breadth >= least) & (largest * least <= _LARGEST_SHARES * counts.sum(axis=1))
            self._members = members[kept]
            centres = self._members @ descriptors / self._members.sum(axis=1)[:, None]
        self.centres, self._breadth = centres.astype(np.float16), breadth[kept]

    def prototypes(self, weights: np.ndarray) -> Prototypes:
        """With a weight for each patch, which decides how much its labels count."""
        members = sparse.csr_array(self._members * weights.astype(np.float32))
        totals = members.sum(axis=1)
        # In parts, because all labels at once as floats would be the peak of training's memory.
        sums = np.hstack([members @ part.astype(np.float32) for part in np.array_split(self._labels, 8, axis=1)])
        labels = np.rint(sums / totals[:, None]).astype(np.uint8)
        return Prototypes(self.centres, self.cells, labels, totals, self._breadth.astype(np.int32))

    def share(self, patient: int, weights: np.ndarray) -> Share:
        own = np.flatnonzero(self._patients == patient)
        membership = sparse.csr_array(self._members[:, own] * weights[own].astype(np.float32))
        return Share(membership, self._labels[own] / np.float32(255))
