"""Non-local means over prototypes: means of similar atlas patches, with the means of their label patches.

A fixed number of prototypes keeps the search as fast for a large atlas as for a small one, and none is a patient's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..search import ApproximateSearch, cell_centres

_PATCHES_A_PROTOTYPE = 6
_MOST_PROTOTYPES = 24_000
_ROUNDS = 4
_PATIENTS_A_PROTOTYPE = 5


def _membership(classes: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))), (count, len(classes))
    )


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

    @cached_property
    def _search(self) -> ApproximateSearch:
        return ApproximateSearch(self.descriptors, self.cells, probes=4)

    def vote(self, queries: np.ndarray, count: int, without: "Share | None" = None) -> np.ndarray:
        """The mean label patch of each query's nearest prototypes, leaving out one patient's share if it is given."""
        _, found = self._search(queries, count)
        starts = np.arange(0, found.size + 1, count)
        near = sparse.csr_array(
            ((found >= 0).ravel().astype(np.float32), np.maximum(found, 0).ravel(), starts),
            (len(found), len(self.weights)),
        )
        sums, weights = near @ self._sums, near @ self.weights
        if without is not None:
            own = near @ without.membership
            sums, weights = sums - own @ without.labels, weights - own.sum(axis=1)
        return np.clip(sums / np.maximum(weights, 0.1)[:, None], 0, 1)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.labels * (self.weights[:, None] / 255)


@dataclass(frozen=True, eq=False)
class Share:
    """What one patient's patches add to the prototypes."""

    membership: sparse.csr_array
    labels: np.ndarray


class Clustering:
    """K-means over the atlas's patches. A cluster of too few patients, or mostly of one, is dissolved."""

    def __init__(self, descriptors: np.ndarray, labels: np.ndarray, patients: np.ndarray) -> None:
        self._descriptors, self._labels, self._patients = descriptors, labels, patients
        least = min(_PATIENTS_A_PROTOTYPE, 1 + len(np.unique(patients)) // 8)
        count = min(_MOST_PROTOTYPES, len(descriptors) // _PATCHES_A_PROTOTYPE)
        centres = descriptors[np.random.default_rng(0).permutation(len(descriptors))[:count]]
        self._cells = cell_centres(centres)
        for _ in range(_ROUNDS):
            classes = np.maximum(ApproximateSearch(centres, self._cells, probes=3)(descriptors, 1)[1][:, 0], 0)
            members = _membership(classes, len(centres))
            counts = members @ _membership(patients, patients.max() + 1).T
            breadth, largest = (counts > 0).sum(axis=1), counts.max(axis=1).toarray().ravel()
            kept = (breadth >= least) & (largest * least <= 2.5 * counts.sum(axis=1))
            self._members = members[kept]
            centres = self._members @ descriptors / self._members.sum(axis=1)[:, None]
        self._centres, self._breadth = centres, breadth[kept]

    def prototypes(self, weights: np.ndarray) -> Prototypes:
        """With a weight for each patch, which decides how much its labels count."""
        members = sparse.csr_array(self._members * weights.astype(np.float32))
        totals = members.sum(axis=1)
        sums = np.hstack([members @ part.astype(np.float32) for part in np.array_split(self._labels, 8, axis=1)])
        labels = np.rint(sums / totals[:, None]).astype(np.uint8)
        return Prototypes(self._centres.astype(np.float16), self._cells, labels, totals, self._breadth.astype(np.int32))

    def share(self, patient: int, weights: np.ndarray) -> Share:
        own = np.flatnonzero(self._patients == patient)
        membership = sparse.csr_array(self._members[:, own] * weights[own].astype(np.float32))
        return Share(membership, self._labels[own] / np.float32(255))
