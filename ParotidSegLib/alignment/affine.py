"""Robust affine registration to a fixed picture, by inverse-compositional Gauss-Newton steps."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..volume import Volume, translation
from .tissue import FAT

_OUTLIER = 0.25
"""The difference in tissue value at which a voxel's weight is halved. Lower ignores more tumour and metal,
but pulls in from less far."""
_CONVERGED_MM = 0.1
"""Far below a voxel; smaller steps would only cost time."""
_MOST_STEPS = 30
"""Bounds the time spent on a start that leads nowhere."""
_LEAST_POINTS = 50
"""With fewer in the scan, 12 parameters could match anything."""
_PENALTIES = (1.0, 1, 1, 0.01)
"""On each row of the matrix: turns and stretches are held back, while the shift is nearly free."""
_SKIN_VOXELS = 2
"""The layer that the correlation leaves out. Thinner lets the outline count; thicker leaves less anatomy."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`coverage` is the share of the template that the scan covers.

    `correlation` is that of the anatomy under the skin. An outline proves little: a water cylinder has one.
    """

    template_to_scan: np.ndarray
    correlation: float
    coverage: float


class Target:
    """A picture prepared for fitting. `stiffness` holds a fit near the matrix that it started from."""

    def __init__(self, picture: Volume, *, samples: int, stiffness: float) -> None:
        used = np.random.default_rng(0).random(picture.grid.shape) < samples / picture.array.size
        points = picture.grid.points(used)
        self._radius_mm = float(points.std(0).mean())
        self._unit_to_template = translation(points.mean(0)) @ np.diag([self._radius_mm] * 3 + [1])
        self._points = np.linalg.solve(self._unit_to_template, np.c_[points, np.ones(len(points))].T)
        self._values = picture.array[used]
        self._inner = ndimage.binary_erosion(picture.array > FAT, iterations=_SKIN_VOXELS, border_value=1)[used]
        gradient = np.stack(np.gradient(picture.array, *picture.grid.spacing_mm / self._radius_mm)[::-1])[:, used]
        self._jacobian = (gradient[:, None] * self._points).reshape(12, -1).astype(np.float32)
        self._penalty = stiffness * float(np.mean(self._jacobian**2)) * np.diag(np.tile(_PENALTIES, 3))

    def fit(self, tissue: Volume, template_to_scan: np.ndarray) -> Fit:
        """Refine a matrix so that the upright `tissue`, seen through it, looks like the picture."""
        start, change = template_to_scan @ self._unit_to_template, np.eye(4)
        for _ in range(_MOST_STEPS):
            values, known = self._sample(tissue, start @ change)
            if known.sum() < _LEAST_POINTS:
                break
            residual = values - self._values
            weighted = self._jacobian * (known / (1 + (residual / _OUTLIER) ** 2) / known.sum())
            step = np.linalg.solve(
                weighted @ self._jacobian.T + self._penalty,
                weighted @ residual + self._penalty @ (change - np.eye(4))[:3].ravel(),
            )
            change = change @ np.linalg.inv(np.eye(4) + np.r_[step.reshape(3, 4), np.zeros((1, 4))])
            if np.abs(step).max() * self._radius_mm < _CONVERGED_MM:
                break
        return self.measure(tissue, start @ change @ np.linalg.inv(self._unit_to_template))

    def measure(self, tissue: Volume, template_to_scan: np.ndarray, clear: Volume | None = None) -> Fit:
        """`clear` is a mask on the scan. If it is given, the correlation is taken only there."""
        unit_to_scan = template_to_scan @ self._unit_to_template
        values, known = self._sample(tissue, unit_to_scan)
        weights = known * self._inner * (1 if clear is None else self._sample(clear, unit_to_scan)[0])
        if weights.sum() < _LEAST_POINTS:
            return Fit(template_to_scan, 0.0, 0.0)
        covariance = np.cov(np.maximum(values, FAT), self._values, aweights=weights)
        correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1] + 1e-12)
        return Fit(template_to_scan, float(correlation), float(known.mean()))

    def _sample(self, tissue: Volume, unit_to_scan: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scan's values and their weights. Slices beyond the scan fade out, which keeps the steps continuous.

        Beside the scan there is air, except where the field of view cuts through the patient.
        """
        indices = np.linalg.solve(tissue.grid.index_to_world, unit_to_scan)[:3] @ self._points
        known = np.clip(np.minimum(indices[0], tissue.grid.shape[0] - 1 - indices[0]), 0, 1).astype(np.float32)
        values = ndimage.map_coordinates(tissue.array, indices, order=1, mode="nearest")
        beside = ((indices[1:] < 0) | (indices[1:] > np.array(tissue.grid.shape)[1:, None] - 1)).any(axis=0)
        return values, known * ~(beside & (values > FAT / 2))  # halfway from air to fat
