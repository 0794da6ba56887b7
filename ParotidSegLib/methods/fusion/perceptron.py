"""Multi-layer perceptrons as plain arrays, with rectified hidden layers and one logistic output a label.

The last row of a layer holds its biases. Learning is scikit-learn's, step for step, but needs no process of its own.
"""

from collections.abc import Sequence
from itertools import pairwise
from threading import Lock

import numpy as np

from ...progress import Progress
from ...threads import in_threads
from .. import Arrays

_BATCH = 256
"""Larger batches use the processor better, but make fewer steps from the same rows."""
_BATCHES_A_ROUND = 32
"""A round is the unit of training time, and the weights are noted after each."""
_LEARNING_RATE = 2e-3
"""Twice the usual, for a short training. Averaging the weights removes the noise that this adds."""
_WEIGHT_DECAY = 1e-3
"""More gives smoother answers, which follow a small atlas's accidents less and the gland's edge less too."""
_MEAN_MEMORY, _SQUARE_MEMORY, _EPSILON = 0.9, 0.999, 1e-8
"""Adam's own (Kingma and Ba 2015)."""


def run(layers: Arrays, rows: np.ndarray) -> np.ndarray:
    return _activations([layers[str(number)] for number in range(len(layers))], rows)[-1]


def fit(
    rows: np.ndarray,
    labels: np.ndarray,
    subsets: Sequence[np.ndarray],
    hidden: tuple[int, ...],
    rounds: int,
    progress: Progress,
) -> list[Arrays]:
    """A perceptron for each subset of row numbers. Its weights are averaged over the second half of the training."""
    learners = [_Learner(rows, labels, subset, hidden, seed) for seed, subset in enumerate(subsets)]
    # Round by round, so that any number of learners keep any number of cores busy, and can be cancelled.
    in_threads(_Learner.learn_round, learners * rounds, progress, "Training the second stage")
    return [learner.averaged(rounds // 2) for learner in learners]


def _activations(layers: Sequence[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    """Each layer's input, and then the output."""
    found = [rows]
    for layer in layers:
        sums = found[-1] @ layer[:-1]
        sums += layer[-1]
        found.append(0.5 + 0.5 * np.tanh(sums / 2) if layer is layers[-1] else np.maximum(sums, 0, out=sums))
    return found


class _Learner:
    """Adam on the cross-entropy, from Glorot's uniform start. The layers are views of one vector."""

    def __init__(
        self, rows: np.ndarray, labels: np.ndarray, subset: np.ndarray, hidden: tuple[int, ...], seed: int
    ) -> None:
        self._rows, self._labels, self._subset = rows, labels, subset
        self._random, start, self._lock = np.random.default_rng(seed), np.random.RandomState(seed), Lock()
        self._sizes = list(pairwise([rows.shape[1], *hidden, labels.shape[1]]))
        parts = [start.uniform(-1, 1, (n + 1) * m) * np.sqrt(6 / (n + m)) for n, m in self._sizes]
        self._weights = np.concatenate(parts, dtype=np.float32)
        self._gradient, self._mean, self._square, self._decay = np.zeros((4, len(self._weights)), np.float32)
        self._layers, self._slopes = self._split(self._weights), self._split(self._gradient)
        for decay in self._split(self._decay):
            decay[:-1] = _WEIGHT_DECAY / _BATCH
        self._steps, self._noted = 0, list[np.ndarray]()

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, np.cumsum([(n + 1) * m for n, m in self._sizes[:-1]]))
        return [part.reshape(-1, m) for part, (_, m) in zip(parts, self._sizes, strict=True)]

    def learn_round(self) -> None:
        with self._lock:
            for batch in self._subset[self._random.integers(len(self._subset), size=(_BATCHES_A_ROUND, _BATCH))]:
                self._differentiate(self._rows[batch], self._labels[batch])
                self._step()
            self._noted.append(self._weights.copy())

    def averaged(self, first_round: int) -> Arrays:
        return {str(n): layer for n, layer in enumerate(self._split(np.mean(self._noted[first_round:], axis=0)))}

    def _differentiate(self, rows: np.ndarray, labels: np.ndarray) -> None:
        *inputs, output = _activations(self._layers, rows)
        errors = (output - labels) / _BATCH
        for number in reversed(range(len(inputs))):
            np.matmul(inputs[number].T, errors, out=self._slopes[number][:-1])
            errors.sum(axis=0, out=self._slopes[number][-1])
            if number:
                errors = errors @ self._layers[number][:-1].T * (inputs[number] > 0)
        self._gradient += self._decay * self._weights

    def _step(self) -> None:
        self._steps += 1
        self._mean += (1 - _MEAN_MEMORY) * (self._gradient - self._mean)
        self._square += (1 - _SQUARE_MEMORY) * (self._gradient**2 - self._square)
        rate = _LEARNING_RATE * (1 - _SQUARE_MEMORY**self._steps) ** 0.5 / (1 - _MEAN_MEMORY**self._steps)
        self._weights -= rate * self._mean / (np.sqrt(self._square) + _EPSILON)
