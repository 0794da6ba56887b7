"""Running decision trees that are stored as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import Arrays, nested
from ..layout import Layout

_ROWS_AT_ONCE = 2048
"""Speed only: so many rows stay in the processor's cache."""


def joined_trees(parts: Sequence[Arrays]) -> Arrays:
    """One set of arrays for the trees of several."""
    starts = np.cumsum([0, *(len(arrays["value"]) for arrays in parts[:-1])]).tolist()
    return {
        name: np.concatenate(
            [
                arrays[name] + start if name in ("roots", "children") else arrays[name]
                for arrays, start in zip(parts, starts, strict=True)
            ]
        )
        for name in parts[0]
    }


@dataclass(frozen=True, eq=False)
class Trees:
    """A row goes to a node's second child if its `feature` exceeds the `threshold`. A leaf is its own children."""

    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @staticmethod
    def layout(name: str) -> Layout:
        nodes = f"{name} nodes"
        shapes: Layout = {"roots": (f"{name} trees",), "children": (nodes, 2)}
        return nested(name, shapes | dict.fromkeys(("feature", "threshold", "value"), (nodes,)))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The mean, over the trees, of the value of the leaf that each row reaches."""
        children, feature = self.children.astype(np.intp).ravel(), self.feature.astype(np.intp)
        means = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = np.ascontiguousarray(rows[start : start + _ROWS_AT_ONCE])
            row_starts = np.arange(len(some)) * some.shape[1]
            nodes, earlier = np.repeat(self.roots.astype(np.intp)[:, None], len(some), axis=1), None
            while earlier is None or (nodes != earlier).any():
                above = some.take(row_starts + feature.take(nodes)) > self.threshold.take(nodes)
                nodes, earlier = children.take(2 * nodes + above), nodes
            means[start : start + _ROWS_AT_ONCE] = self.value.take(nodes).mean(axis=0)
        return means
