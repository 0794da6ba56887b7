"""Everything that uses scikit-learn. It runs only through `isolation`, and hands back plain arrays."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from . import Arrays
from .forest.trees import joined_trees

_TREE_SAMPLES = 20_000
"""The rows that one tree sees, which bound its training time and its size in the file."""
_TREE_DEPTH = 14
_LEAF_SAMPLES = 8
"""Deeper trees and smaller leaves follow finer detail, and also the contours' noise."""
_BATCH = 256
"""Larger batches use the processor better, but make fewer steps from the same rows."""
_BATCHES_A_ROUND = 32
"""A round is the unit of training time, and the weights are noted after each."""
_LEARNING_RATE = 2e-3
"""Twice scikit-learn's, for a short training. Averaging the weights removes the noise that this adds."""
_WEIGHT_DECAY = 1e-3
"""More gives smoother answers, which follow a small atlas's accidents less and the gland's edge less too."""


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


def network_arrays(network: MLPClassifier) -> Arrays:
    """The layers as `perceptron.run` reads them: the last row of each holds the biases."""
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return {str(number): np.vstack(layer) for number, layer in enumerate(layers)}


def fit_network(
    row_parts: list[np.ndarray], label_parts: list[np.ndarray], hidden: tuple[int, ...], rounds: int, seed: int
) -> Arrays:
    """A perceptron with one output a label. Its weights are averaged over the second half of the training."""
    random, rows, labels = np.random.default_rng(seed), np.vstack(row_parts), np.vstack(label_parts)
    row_parts.clear()
    network = MLPClassifier(
        hidden,
        batch_size=_BATCH,
        alpha=_WEIGHT_DECAY,
        learning_rate_init=_LEARNING_RATE,
        shuffle=False,
        random_state=seed,
    )
    states = []
    for _ in range(rounds):
        chosen = random.integers(len(rows), size=_BATCH * _BATCHES_A_ROUND)
        network.partial_fit(rows[chosen].astype(np.float32), labels[chosen], classes=np.arange(labels.shape[1]))
        states.append(network_arrays(network))
    return {name: np.mean([state[name] for state in states[rounds // 2 :]], axis=0) for name in states[0]}
