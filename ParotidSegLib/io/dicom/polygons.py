"""Between masks and polygons in one plane. Points are x, y, with pixel centres at whole numbers."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

_Edge = tuple[int, int, int, int]
"""The corner x, y where an edge starts, and its step. Corner (0, 0) is above and left of the first pixel."""


def fill(polygon: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres are inside, by the even-odd rule."""
    start, end = polygon, np.roll(polygon, -1, axis=0)
    # Edges run downwards, so that both banks of a keyhole's channel round alike.
    upward = (start[:, 1] > end[:, 1])[:, None]
    start, end = np.where(upward, end, start), np.where(upward, start, end)
    rows = np.arange(shape[0])
    edge, row = np.nonzero((start[:, 1, None] <= rows) & (rows < end[:, 1, None]))
    (x0, y0), (x1, y1) = start[edge].T, end[edge].T
    column = np.clip(np.ceil(x0 + (row - y0) / (y1 - y0) * (x1 - x0)), 0, shape[1]).astype(int)
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (row, column), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]


def rasterise(polygons: Sequence[np.ndarray], shape: tuple[int, ...], *, xor: bool = False) -> np.ndarray:
    """Combine a plane's polygons. One inside another is a hole; others that overlap are joined, unless `xor` is set."""
    mask = np.zeros(shape, bool)
    larger: list[np.ndarray] = []
    for inside in sorted((fill(polygon, shape) for polygon in polygons), key=np.count_nonzero, reverse=True):
        if not xor and any(np.array_equal(inside, other) for other in larger):
            continue
        if xor or any(np.count_nonzero(inside & other) >= 0.9 * np.count_nonzero(inside) for other in larger):
            mask ^= inside
        else:
            mask |= inside
        larger.append(inside)
    return mask


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """One polygon for each island, halfway between the pixel centres inside and outside, as in marching squares.

    Holes are joined to their outline by a channel of no width (a keyhole), which keeps them open in readers that
    join a plane's polygons as well as in those that subtract them.
    """
    if not mask.any():
        return []
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[1:-1, 1:-1] = mask
    inside = padded[1:-1, 1:-1]
    edges: set[_Edge] = set()
    for neighbour, (x, y, step_x, step_y) in (
        (padded[:-2, 1:-1], (0, 0, 1, 0)),
        (padded[1:-1, 2:], (1, 0, 0, 1)),
        (padded[2:, 1:-1], (1, 1, -1, 0)),
        (padded[1:-1, :-2], (0, 1, 0, -1)),
    ):
        rows, columns = np.divmod(np.flatnonzero(inside > neighbour), inside.shape[1])
        edges.update(zip((columns + x).tolist(), (rows + y).tolist(), repeat(step_x), repeat(step_y)))
    loops = _loops(edges)
    holes = [loop for loop in loops if len(loops) > 1 and area(loop[:, :2]) < 0]
    for hole in holes:
        y, x = min(hole[:, 1::-1].tolist())
        while padded[y, x] and padded[y, x + 1]:
            edges.update([(x, y, 0, -1), (x, y - 1, 0, 1)])
            y -= 1
    return [
        _without_straight_points(loop[:, :2] + loop[:, 2:] / 2 - 0.5) for loop in (_loops(edges) if holes else loops)
    ]


def area(polygon: np.ndarray) -> float:
    """Positive for the outlines that `trace` gives."""
    following = np.roll(polygon, -1, axis=0)
    return float(np.sum(polygon[:, 0] * following[:, 1] - polygon[:, 1] * following[:, 0]) / 2)


def _loops(edges: set[_Edge]) -> list[np.ndarray]:
    """Chain the edges, always turning towards the inside first, so that pixels that only touch corners stay apart."""
    unused, loops = set(edges), []
    for edge in sorted(edges):
        loop = []
        while edge in unused:
            unused.remove(edge)
            loop.append(edge)
            x, y, step_x, step_y = edge
            x, y = x + step_x, y + step_y
            for edge in ((x, y, -step_y, step_x), (x, y, step_x, step_y), (x, y, step_y, -step_x)):
                if edge in edges:
                    break
        if loop:
            loops.append(np.array(loop))
    return loops


def _without_straight_points(polygon: np.ndarray) -> np.ndarray:
    around = np.concatenate([polygon[-1:], polygon, polygon[:1]])
    return polygon[(around[:-2] + around[2:] != 2 * polygon).any(axis=1)]
