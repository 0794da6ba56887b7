"""Wachinger's image features (section 2.4).

A feature is a function from an image, windowed to `WINDOW_HU`, and the shape of the intensity patch to a `Block`.
Stored models were trained on these exact numbers, so a changed feature needs a new name.
"""

from collections.abc import Callable

import numpy as np

from . import boundary, filters, haar, histograms
from .histograms import WINDOW_HU
from .patches import Block, Shape

__all__ = ["FEATURES", "WINDOW_HU"]

FEATURES: dict[str, Callable[[np.ndarray, Shape], Block]] = {
    "entropy": histograms.entropy,
    "multiscale": filters.multiscale,
    "mean": filters.mean,
    "median": filters.median,
    "variance": filters.variance,
    "sobel": filters.sobel,
    "gaussian": filters.gaussian,
    "laplacian": filters.laplacian,
    "gabor": filters.gabor,
    "hog": histograms.oriented_gradients,
    "mpb": boundary.probability_of_boundary,
    "lbp": histograms.binary_patterns,
    "lbp-top": histograms.binary_patterns_on_three_planes,
    "haar": haar.haar,
}
