"""Wachinger's three nearest-neighbour searches (section 2.3).

Each returns squared distances and row numbers, nearest first. A neighbour that was not found has the row -1.
"""

from collections.abc import Callable

import faiss
import numpy as np

from ..threads import in_threads

Neighbours = tuple[np.ndarray, np.ndarray]
Search = Callable[[np.ndarray, int], Neighbours]
"""From queries and the number of neighbours wanted."""
_PROBES = 8
"""The cells searched for each query. More miss fewer neighbours, in proportionally more time."""
_SAMPLES_PER_CELL, _CELL_ROUNDS = 32, 5
"""These bound the time of k-means. Rough cells only make the search a little less exact."""
_AXIS_SAMPLES = 20_000
"""Ample for the axes of a few hundred columns. More costs training time."""


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """The leading principal axes, as columns."""
    covariance = np.atleast_2d(np.cov(rows[:: 1 + len(rows) // _AXIS_SAMPLES].T))
    return np.linalg.eigh(covariance)[1][:, ::-1][:, :count].astype(np.float32)


def cell_centres(rows: np.ndarray) -> np.ndarray:
    """The centres of the cells into which `ApproximateSearch` sorts the rows."""
    count = int(len(rows) ** 0.5)  # balances the search for cells against the search within them
    clustering, centres = faiss.Clustering(rows.shape[1], count), faiss.IndexFlatL2(rows.shape[1])
    clustering.niter, clustering.seed = _CELL_ROUNDS, 0
    clustering.min_points_per_centroid, clustering.max_points_per_centroid = 1, _SAMPLES_PER_CELL
    clustering.train(np.ascontiguousarray(rows, np.float32), centres)
    # Not faiss.Kmeans, which reads a C++ vector: SimpleITK takes over that type's wrapper if it is imported later.
    return centres.reconstruct_n(0, count)


class ApproximateSearch:
    """An inverted file, in place of the paper's kd-trees: only the cells nearest to a query are searched."""

    def __init__(self, rows: np.ndarray, centres: np.ndarray, probes: int = _PROBES) -> None:
        self._cells = faiss.IndexFlatL2(centres.shape[1])
        self._cells.add(centres)
        self._index = faiss.IndexIVFFlat(self._cells, centres.shape[1], len(centres))
        self._index.add(rows)
        self._index.nprobe = probes

    def __call__(self, queries: np.ndarray, count: int) -> Neighbours:
        return self._index.search(queries, count)


class NearestOfEach:
    """The nearest row that `ApproximateSearch` finds, for very many fixed queries among rows that change.

    The queries are sorted into cells once, so that a cell is searched by one matrix product.
    """

    def __init__(self, queries: np.ndarray, centres: np.ndarray, probes: int) -> None:
        self._queries, self._centres, self._probes = queries, centres, min(probes, len(centres))
        cells = faiss.knn(queries, centres, self._probes)[1].ravel()
        self._visits = np.split(np.argsort(cells.astype(np.uint16), kind="stable"), np.bincount(cells).cumsum()[:-1])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Row 0 stands in where a query's cells are all empty."""
        homes, shape = faiss.knn(rows, self._centres, 1)[1].ravel(), (len(self._queries), self._probes)
        distances, found = np.full(shape, np.inf, np.float32), np.zeros(shape, int)

        def search(cell: int) -> None:
            own, visits = np.flatnonzero(homes == cell), self._visits[cell]
            if len(own) and len(visits):
                distances.flat[visits], nearest = faiss.knn(self._queries[visits // self._probes], rows[own], 1)
                found.flat[visits] = own[nearest]

        in_threads(search, range(len(self._visits)))
        return found[np.arange(len(found)), distances.argmin(axis=1)]


def full_search(rows: np.ndarray, queries: np.ndarray, count: int) -> Neighbours:
    return faiss.knn(queries, rows, count)


def _groups(keys: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct rows of `keys`, and the numbers of the rows that equal each."""
    distinct, group = np.unique(keys, axis=0, return_inverse=True)
    return distinct, np.split(np.argsort(group.ravel()), np.bincount(group.ravel()).cumsum()[:-1])


class BoundedSearch:
    """An exact search among the rows that lie within a radius of the query's position.

    Queries are answered together in cubes of the width `tile`. Positions and lengths share any one unit.
    """

    def __init__(
        self, rows: np.ndarray, row_positions: np.ndarray, query_positions: np.ndarray, radius: float, tile: float
    ) -> None:
        self._places, self._rows_at = _groups(row_positions)
        self._positions, self._tiles = query_positions, _groups(query_positions // tile)[1]
        self._rows, self._squares = rows, (rows**2).sum(axis=1)
        self._radius = radius + 1e-3  # a position on the sphere is inside, whatever the rounding

    def __call__(self, queries: np.ndarray, count: int) -> Neighbours:
        from scipy.spatial import KDTree, distance

        distances, found = np.full((len(queries), count), np.inf, np.float32), np.full((len(queries), count), -1)
        tree, positions = KDTree(self._places), self._positions
        for members in self._tiles:
            centre = positions[members].mean(axis=0)
            reach = self._radius + np.linalg.norm(positions[members] - centre, axis=1).max()
            places = tree.query_ball_point(centre, reach)
            if not places:
                continue
            rows = np.concatenate([self._rows_at[place] for place in places])
            beyond = distance.cdist(positions[members], self._places[places]) > self._radius
            squares = self._squares[rows] - 2 * queries[members] @ self._rows[rows].T
            squares[beyond.repeat([len(self._rows_at[place]) for place in places], axis=1)] = np.inf
            nearest = np.argpartition(squares, min(count, len(rows)) - 1, axis=1)[:, :count]
            nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, 1).argsort(axis=1), 1)
            best = np.take_along_axis(squares, nearest, 1) + (queries[members] ** 2).sum(axis=1, keepdims=True)
            distances[members, : best.shape[1]] = best
            found[members, : best.shape[1]] = np.where(np.isfinite(best), rows[nearest], -1)
        return distances, found
