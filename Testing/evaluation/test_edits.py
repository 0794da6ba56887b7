import math

import numpy as np
import pytest
from scipy import ndimage

from ParotidSegLib import Side
from ParotidSegLib.evaluation.edits import DIRECTIONS, added_path, misplaced_ml
from ParotidSegLib.evaluation.measures import Pair
from ParotidSegLib.volume import Grid, Volume


def outline(plane):
    inside = set(map(tuple, np.argwhere(plane)))
    return [(y, x) for y, x in inside if not {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)} <= inside]


def slow_added_path(result, reference, spacing_mm, tolerance_mm):
    def far(points, others):
        mm = [np.multiply(point, spacing_mm[1:]) for point in others]
        return sum(all(math.dist(spacing_mm[1:] * point, other) > tolerance_mm for other in mm) for point in points)

    outlines = [(outline(ours), outline(theirs)) for ours, theirs in zip(result, reference, strict=True)]
    to_edit = [z for z, (ours, theirs) in enumerate(outlines) if far(theirs, ours) or far(ours, theirs)]
    return sum(far(theirs, ours) for ours, theirs in outlines) * (spacing_mm[1] + spacing_mm[2]) / 2, to_edit


@pytest.mark.parametrize("seed", range(12))
def test_added_path_length_is_that_of_a_slow_obvious_version(seed):
    random = np.random.default_rng(seed)
    shared, own = ndimage.gaussian_filter(random.normal(size=(2, 8, 15, 17)), (0, 1, 2, 2))
    reference = shared > np.percentile(shared, 65)
    result = shared + 0.4 * own > np.percentile(shared, 65)
    result[1], reference[2], result[5] = False, False, reference[5]
    spacing_mm, tolerance_mm = random.uniform(0.5, 3, 3), random.uniform(0.3, 5)
    length_mm, to_edit = added_path(result, reference, spacing_mm, tolerance_mm)
    slow_mm, slow_to_edit = slow_added_path(result, reference, spacing_mm, tolerance_mm)
    assert (length_mm, to_edit.tolist()) == (pytest.approx(slow_mm), slow_to_edit)
    assert length_mm > 0 and 5 not in to_edit


def box(z=(4, 10), y=(5, 15), x=(5, 15)):
    mask = np.zeros((14, 20, 20), bool)
    mask[slice(*z), slice(*y), slice(*x)] = True
    return mask


def test_slices_to_draw_and_to_erase_are_counted_and_placed():
    grid = Grid.spanning((0, 0, -30), (19, 19, 9), (1, 1, 3))
    pair = Pair.of(Volume(box(z=(6, 11)), grid)[5:, 2:, 1:], Volume(box(), grid)[3:, 4:, 4:])
    measures, where = pair.measure(Side.LEFT, 2)
    assert [measures[name] for name in ("added_path_mm", "slices_to_edit", "slices")] == [2 * 36, 3, 7]
    assert [measures["volume_error_ml"], measures["volume_error_percent"]] == pytest.approx([-0.3, -100 / 6])
    assert where == "z = -18.0 to -15.0, 0.0 mm"


def test_no_result_leaves_everything_to_draw():
    measures, _ = Pair.of(None, Volume(box(), Grid((14, 20, 20), np.eye(4)))).measure(Side.LEFT, 2)
    assert [measures[name] for name in ("dice", "added_path_mm", "volume_error_percent")] == [0, 6 * 36, -100]
    assert "hausdorff_mm" not in measures


def test_a_tolerance_of_one_slice_takes_in_that_slice_however_it_was_rounded():
    grid = Grid((14, 20, 20), np.diag([3.00001, 1, 1, 1]))
    pair = Pair(box(z=(4, 11)), box(), grid)
    assert pair.measure(Side.LEFT, 3)[0]["surface_dice"] == 1 > pair.measure(Side.LEFT, 2.9)[0]["surface_dice"]


@pytest.mark.parametrize(
    ("side", "change", "wrong"),
    [
        (Side.LEFT, {"x": (5, 17)}, "extra_lateral_ml"),
        (Side.RIGHT, {"x": (5, 17)}, "extra_medial_ml"),
        (Side.RIGHT, {"x": (3, 15)}, "extra_lateral_ml"),
        (Side.LEFT, {"y": (3, 15)}, "extra_front_ml"),
        (Side.RIGHT, {"y": (5, 14)}, "missed_back_ml"),
        (Side.LEFT, {"z": (4, 11)}, "extra_top_ml"),
        (Side.LEFT, {"z": (5, 10)}, "missed_bottom_ml"),
    ],
)
def test_an_error_goes_to_its_direction(side, change, wrong):
    volumes = misplaced_ml(box(**change), box(), np.array([2, 1, 1]), side)
    total_ml = (box(**change) ^ box()).sum() * 0.002
    assert len(volumes) == 2 * len(DIRECTIONS)
    assert sum(volumes.values()) == pytest.approx(total_ml)
    assert volumes[wrong] >= 0.6 * total_ml
