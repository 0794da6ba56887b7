"""Find the head anywhere in a scan, by normalised cross-correlation with the template."""

from itertools import product

import numpy as np
from scipy import fft

from ..volume import Grid, Volume, translation
from .affine import Fit
from .template import Template

_SEARCH_MM = 8
"""The search's step. Halving it costs eight times the work, and the affine fit closes the gap anyway."""
_SCAN_BLUR_MM = 3
"""With the binning, about the coarse template's blur. More pulls in from further, but less exactly."""
_WINDOW_MM = (-88, -96, -32), (88, 72, 24)
"""The part of the template that is searched for. A taller one is more distinctive, but needs a longer scan."""
_LEAST_VARIANCE = 1e-3
"""Of tissue values in the window. It keeps empty air from correlating by chance."""
_OVERHANG_MM = (24, 40, 32)
"""How far the template may reach beyond the body's box, in x, y and z. More finds cut heads, and false places."""
_WIDE_OVERHANG_MM = (24, 72, 32)
"""For the second search, which allows for a field of view without the face."""
_SHIFTS_MM = np.array([(0, 0, 0), (0, -20, 0), (0, 20, 0), (0, 0, -15), (0, 0, 15)])
"""Starts around the scan's centre. Each costs one more fit."""
_SURE_CORRELATION = 0.55
"""Above this, no other pose is tried. Higher is slower for ordinary scans; lower may settle on a wrong place."""
_TURNS_DEGREES = (0, -20, 20)
_SCALES = (1, 0.83, 1.2)
"""With the turns about each axis, 81 poses. The affine fit bridges the steps; finer ones cost time."""
_POSES_REFINED = 8
"""The search ranks poses only roughly. Each that is refined costs a fit."""
_LEAST_COVERAGE = 0.35
"""Lower accepts shorter scans, but a sliver of any anatomy can correlate well."""
_STRETCH_LIMITS = (0.62, 1.55)
"""Wider accepts smaller and larger heads, but lets the fit squeeze other anatomy into a match."""


def pose(degrees: tuple[float, ...], scale: float = 1) -> np.ndarray:
    """A turn about the x, y and z axes, with a change of size."""
    matrix = np.diag([scale, scale, scale, 1.0])
    for axis, angle in enumerate(np.radians(degrees)):
        turn, plane = np.eye(4), [(axis + 1) % 3, (axis + 2) % 3]
        turn[np.ix_(plane, plane)] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        matrix = turn @ matrix
    return matrix


def credibility(fit: Fit) -> float:
    """The fit's correlation, or 0 if it saw too little or gave the head a shape that no head has."""
    stretches = np.linalg.svd(fit.template_to_scan[:3, :3], compute_uv=False)
    possible = _STRETCH_LIMITS[0] < stretches.min() and stretches.max() < _STRETCH_LIMITS[1]
    return fit.correlation if possible and fit.coverage >= _LEAST_COVERAGE else 0.0


def find_head(tissue: Volume, template: Template) -> Fit:
    """The best fit of the head template. Other poses are tried unless the straight one fits beyond doubt."""
    smooth = tissue.binned(_SEARCH_MM).blurred(_SCAN_BLUR_MM)

    def refined(start: np.ndarray) -> Fit:
        return template.head_target.fit(tissue, template.coarse_head_target.fit(smooth, start).template_to_scan)

    straight = refined(_Search(smooth, template, _OVERHANG_MM).best_place(np.eye(4))[1])
    if credibility(straight) >= _SURE_CORRELATION:
        return straight
    search = _Search(smooth, template, _WIDE_OVERHANG_MM)
    places = [search.best_place(pose(turn, scale)) for turn in product(_TURNS_DEGREES, repeat=3) for scale in _SCALES]
    places.sort(key=lambda place: -place[0])
    starts = [start for _, start in places[:_POSES_REFINED]]
    # A scan that was cropped to the glands has too little outline for the search, but is about centred on them.
    starts += [translation(smooth.grid.corners().mean(axis=0) + shift) for shift in _SHIFTS_MM]
    return max([straight, *map(refined, starts)], key=credibility)


class _Search:
    """Correlates posed copies of the template with one scan, at every offset at once."""

    def __init__(self, smooth: Volume, template: Template, overhang_mm: tuple[int, ...]) -> None:
        self._head = template.coarse_head
        self._window = Grid.spanning(*_WINDOW_MM, (_SEARCH_MM,) * 3)
        corners = smooth.grid.corners()
        reach = np.maximum(np.ptp(corners, axis=0) / 2 + overhang_mm, np.ptp(self._window.corners(), axis=0) / 2)
        centre = corners.mean(0)
        self._grid = Grid.spanning(centre - reach, centre + reach, (_SEARCH_MM,) * 3)
        scan = smooth.resampled(self._grid)
        self._size = [fft.next_fast_len(size, real=True) for size in scan.shape]
        self._spectrum = fft.rfftn(scan, self._size)
        box = np.ones(self._window.shape, np.float32)
        sums, squares = self._correlate(self._spectrum, box), self._correlate(fft.rfftn(scan**2, self._size), box)
        self._norm = np.sqrt(np.maximum(squares - sums**2 / box.size, _LEAST_VARIANCE * box.size))

    def _correlate(self, spectrum: np.ndarray, window: np.ndarray) -> np.ndarray:
        inside = tuple(slice(whole - part + 1) for whole, part in zip(self._grid.shape, window.shape, strict=True))
        return fft.irfftn(spectrum * fft.rfftn(window, self._size).conj(), self._size)[inside]

    def best_place(self, turn: np.ndarray) -> tuple[float, np.ndarray]:
        """The peak correlation, and the matrix from template to scan that gives it."""
        window = self._head.resampled(self._window.moved(np.linalg.inv(turn)))
        window -= window.mean()
        scores = self._correlate(self._spectrum, window / np.linalg.norm(window)) / self._norm
        peak = np.unravel_index(scores.argmax(), scores.shape)
        offset = self._grid.index_to_world @ [*peak, 1] - self._window.index_to_world[:, 3]
        return float(scores[peak]), translation(offset[:3]) @ turn
