"""Everything that uses scikit-learn. It runs only through `isolation`, and hands back plain arrays."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from . import Arrays
from .forest.trees import joined_trees

_TREE_SAMPLES = 20_000
"""The rows that one tree sees, which bound its training time and its size in the file."""
_TREE_DEPTH = 14
_LEAF_SAMPLES = 8
"""Deeper trees and smaller leaves follow finer detail, and also the contours' noise."""


def forest_arrays(forest: RandomForestClassifier) -> Arrays:
    """The trees as `trees.Trees` reads them: a leaf is its own two children."""
    trees = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        leaf = tree.children_left < 0
        children = np.where(
            leaf[:, None], np.arange(len(leaf))[:, None], np.c_[tree.children_left, tree.children_right]
        )
        threshold = tree.threshold.astype(np.float32)
        shares = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
        trees.append(
            {
                "roots": np.zeros(1, np.int32),
                "children": children.astype(np.int32),
                "feature": np.where(leaf, 0, tree.feature).astype(np.int16),
                # Rounded down, a float32 threshold sends every float32 value the way that the float64 one does.
                "threshold": np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold),
                "value": (shares @ forest.classes_.astype(float)).astype(np.float32),
            }
        )
    return joined_trees(trees)


def fit_forest(rows: np.ndarray, labels: np.ndarray, trees: int, seed: int) -> Arrays:
    """Splits maximise the information gain, as in Fritscher's section 2.3."""
    forest = RandomForestClassifier(
        trees,
        criterion="entropy",
        max_depth=_TREE_DEPTH,
        min_samples_leaf=_LEAF_SAMPLES,
        max_samples=min(len(rows), _TREE_SAMPLES),
        random_state=seed,
    )
    return forest_arrays(forest.fit(rows, labels))
