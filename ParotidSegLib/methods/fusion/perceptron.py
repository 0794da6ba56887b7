"""Running a multi-layer perceptron that is stored as plain arrays."""

import numpy as np

from .. import Arrays


def run(layers: Arrays, rows: np.ndarray) -> np.ndarray:
    """Rectified hidden layers and logistic outputs. The last row of a layer holds its biases."""
    for number in range(len(layers)):
        layer = layers[str(number)]
        rows = (np.maximum(rows, 0) if number else rows) @ layer[:-1] + layer[-1]
    return 0.5 + 0.5 * np.tanh(rows / 2)
