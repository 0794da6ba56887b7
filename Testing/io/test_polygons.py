import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import points_in_poly

from ParotidSegLib.io.dicom.polygons import area, fill, rasterise, trace

SHAPE = (13, 17)


def square(low, high):
    return np.array([[low, low], [high, low], [high, high], [low, high]]) + 0.5


@pytest.mark.parametrize("seed", range(20))
def test_fill_agrees_with_a_point_in_polygon_test(seed):
    random = np.random.default_rng(seed)
    polygon = random.uniform(-5, 22, (random.integers(3, 12), 2))
    centres = np.argwhere(np.ones(SHAPE))[:, ::-1]
    assert np.array_equal(fill(polygon, SHAPE).ravel(), points_in_poly(centres, polygon))


@pytest.mark.parametrize("seed", range(40))
def test_any_mask_survives_tracing(seed):
    random = np.random.default_rng(seed)
    mask = random.random(SHAPE) < random.uniform(0.1, 0.95)
    polygons = trace(mask)
    assert len(polygons) == ndimage.label(mask)[1]
    assert all(len(polygon) >= 4 and area(polygon) >= 0.5 for polygon in polygons)
    assert np.array_equal(sum(fill(polygon, SHAPE).astype(int) for polygon in polygons), mask)
    assert np.array_equal(rasterise(polygons, SHAPE), mask)


def test_nested_contours_alternate_between_gland_and_hole():
    mask = rasterise([square(4, 6), square(0, 10), square(2, 8)[::-1]], SHAPE)
    assert mask.sum() == 100 - 36 + 4


@pytest.mark.parametrize(("xor", "pixels"), [(False, 36 + 36 - 4), (True, 36 + 36 - 8)])
def test_overlapping_contours_are_joined_unless_declared_xor(xor, pixels):
    assert rasterise([square(0, 6), square(4, 10)], SHAPE, xor=xor).sum() == pixels


def test_a_repeated_contour_does_not_erase_itself():
    assert rasterise([square(0, 6), square(0, 6)], SHAPE).sum() == 36


def test_a_slanted_keyhole_leaves_no_scar():
    outer, inner = square(0, 10), square(2, 8)[[0, 3, 2, 1]]
    assert fill(np.vstack([outer, outer[:1], inner, inner[:1]]), SHAPE).sum() == 64
