"""Fit each side to the side template, starting from the head's fit. The two sides check each other."""

import numpy as np

from ..sides import Side
from ..volume import Volume, transform, translation
from .affine import Fit
from .head import credibility
from .template import GLAND_CENTRE, MIRROR, SIDE_GRID, Template

GOOD_CORRELATION = 0.55
"""Below this a side is tried again, and reported if it stays there. Higher costs time and false alarms."""
_FURTHEST_MOVE_MM = 18
"""Of the gland, from where the head's fit puts it. More allows for a twisted neck, but also for a wrong place."""
_RESTARTS_MM = 8 * np.r_[np.eye(3), -np.eye(3)]
"""Two voxels each way: far enough to leave a false optimum, and well within the furthest move."""


def fit_side(tissue: Volume, start: np.ndarray, template: Template, alignment: str) -> Fit:
    if alignment == "affine":
        return template.side_target.fit(tissue, start)
    from .rigid_mi import fit_rigidly

    return template.side_target.measure(tissue, fit_rigidly(tissue, Volume(template.side, SIDE_GRID), start))


def fit_sides(tissue: Volume, head: Fit, template: Template, alignment: str) -> dict[Side, Fit]:
    """A side that cannot be fitted keeps the head's fit; its low correlation then says so."""
    starts = {Side.LEFT: head.template_to_scan, Side.RIGHT: head.template_to_scan @ MIRROR}
    target = template.side_target

    def fitted(start: np.ndarray) -> Fit:
        return fit_side(tissue, start, template, alignment)

    def merit(side: Side, fit: Fit) -> float:
        move_mm = np.linalg.norm(transform(fit.template_to_scan - starts[side], GLAND_CENTRE))
        return credibility(fit) if move_mm < _FURTHEST_MOVE_MM else -1

    first = {side: fitted(start) for side, start in starts.items()}
    fits = {}
    for side, start in starts.items():
        tries = [first[side]]
        if merit(side, first[side]) < GOOD_CORRELATION:
            like_other = np.linalg.solve(starts[side.other], first[side.other].template_to_scan)
            tries += [fitted(start @ change) for change in (like_other, *map(translation, _RESTARTS_MM))]
            tries.append(target.measure(tissue, start))
        fits[side] = tries[int(np.argmax([merit(side, fit) for fit in tries]))]
    return fits
