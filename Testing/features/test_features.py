"""Each feature on an input whose answer is known, or against a slow and obvious version."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import entropy

from ParotidSegLib.features import FEATURES, boundary
from ParotidSegLib.features.patches import border_offsets, box_offsets, gather, scatter

SHAPE, PATCH, MIDDLE = (17, 31, 41), (3, 5, 5), (8, 15, 20)
Z, Y, X = (np.indices(SHAPE) - np.reshape(MIDDLE, (3, 1, 1, 1))).astype(np.float32)
NOISE = np.random.default_rng(0).integers(-100, 151, SHAPE).astype(np.float32)


def maps(name, image):
    return FEATURES[name](image.astype(np.float32), PATCH).maps


def middle(name, image):
    return maps(name, image)[:, *MIDDLE]


def test_patches_are_read_and_laid_back_where_they_belong():
    voxels, offsets = np.array([[0, 0, 40], MIDDLE]), box_offsets(PATCH)
    expected = [[NOISE[*np.clip(voxel + step, 0, np.array(SHAPE) - 1)] for step in offsets] for voxel in voxels]
    np.testing.assert_array_equal(gather(NOISE, voxels, offsets), expected)
    laid = scatter(gather(NOISE, voxels[1:], offsets), voxels[1:], offsets, SHAPE)
    np.testing.assert_array_equal(laid, NOISE * ((abs(Z) <= 1) & (abs(Y) <= 2) & (abs(X) <= 2)))
    assert len(border_offsets((5, 11, 11))) == 5 * 11 * 11 - 3 * 9 * 9


@pytest.mark.parametrize(
    ("name", "slow"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("variance", np.var),
        ("entropy", lambda values: entropy(np.histogram(values, 8, (-100, 150))[0], base=2)),
    ],
)
def test_statistics_of_the_patch(name, slow):
    image, inner = NOISE[:6, :9, :11], np.s_[1:-1, 2:-2, 2:-2]
    expected = ndimage.generic_filter(image.astype(float), slow, PATCH)
    np.testing.assert_allclose(maps(name, image)[0][inner], expected[inner], rtol=1e-4, atol=1e-3)


def test_multiscale_is_27_block_means():
    expected = NOISE[4:13, 8:23, 13:28].reshape(3, 3, 3, 5, 3, 5).mean(axis=(1, 3, 5)).ravel()
    np.testing.assert_allclose(FEATURES["multiscale"](NOISE, PATCH).at(np.array([MIDDLE]))[0], expected, atol=1e-3)


def test_derivatives_of_polynomials():
    assert middle("sobel", 3 * X + 4 * Y) == pytest.approx(32 * 5)
    assert middle("laplacian", X**2 + 2 * Y**2 + 3 * Z**2) == pytest.approx(12)


def test_gaussian_spreads_a_point_over_the_patch():
    spread = maps("gaussian", (X == 0) & (Y == 0) & (Z == 0))[0]
    assert spread.sum() == pytest.approx(1)
    assert np.count_nonzero(spread) == np.prod(PATCH)
    assert spread[8, 15, 21] / spread[MIDDLE] == pytest.approx(np.exp(-0.5))


@pytest.mark.parametrize("channel", range(8))
def test_gabor_answers_most_to_its_own_wave(channel):
    angle, wavelength = np.radians(45 * (channel % 4)), 5 * (1 + channel // 4)
    response = middle("gabor", 100 * np.cos(2 * np.pi * (X * np.cos(angle) + Y * np.sin(angle)) / wavelength))
    assert response.argmax() == channel
    assert response[channel] == pytest.approx(50, rel=0.08)


@pytest.mark.parametrize("octant", range(8))
def test_a_ramp_fills_one_octant(octant):
    z, y, x = (-1 if octant & bit else 1 for bit in (4, 2, 1))
    np.testing.assert_allclose(middle("hog", z * Z + 2 * y * Y + 2 * x * X), np.eye(8)[octant] * 3 * np.prod(PATCH))


def test_binary_patterns_of_flat_planes_ramps_and_stripes():
    size = np.prod(PATCH)
    np.testing.assert_array_equal(middle("lbp", Z), np.eye(10)[8] * size)
    np.testing.assert_array_equal(middle("lbp-top", Z), np.eye(10)[[8, 5, 5]].ravel() * size)
    assert middle("lbp", X % 2).tolist() == [0] * 8 + [45, 30]


def test_haar_equals_differences_of_box_means():
    def box(z, y, x):
        return NOISE[7 + z : 10 + z, 13 + y : 18 + y, 18 + x : 23 + x].mean()

    edge_x, line_y, chequer = middle("haar", NOISE)[[11, 13, 15]]
    assert edge_x == pytest.approx(box(0, 0, 3) - box(0, 0, -3), abs=1e-3)
    assert line_y == pytest.approx(2 * box(0, 0, 0) - box(0, 5, 0) - box(0, -5, 0), abs=1e-3)
    assert chequer == pytest.approx(box(0, 3, 3) + box(0, -3, -3) - box(0, 3, -3) - box(0, -3, 3), abs=1e-3)


def test_half_disc_gradients_are_chi_squared_distances():
    labels, disc = np.random.default_rng(1).integers(5, size=SHAPE).astype(np.uint8), boundary.disc_offsets(2.3)
    for angle, found in zip(boundary.ORIENTATIONS, boundary.half_disc_gradients(labels, disc), strict=True):
        side = disc[:, 1] * np.sin(angle) + disc[:, 2] * np.cos(angle) > 0
        g, h = (np.bincount(labels[*(disc[half] + MIDDLE).T], minlength=5) / half.sum() for half in (side, ~side))
        assert found[MIDDLE] == pytest.approx(0.5 * ((g - h) ** 2 / np.maximum(g + h, 1e-9)).sum(), abs=1e-6)


def test_there_are_17_filters_and_64_textons():
    assert len(boundary.filter_bank(NOISE, 1)) == 17
    assert len(np.unique(boundary.textons(NOISE, 1))) == 64


@pytest.mark.parametrize("kind", ["step", "texture"])
def test_the_probability_of_boundary_is_high_only_near_a_boundary(kind):
    _, y, x = np.indices((3, 41, 80))
    image = 100 * (x >= 40) if kind == "step" else 10 + 10 * np.where(x >= 40, y % 2, x % 2)
    row = maps("mpb", image)[0, 1, 20]
    assert row[37:43].max() > 0.25
    assert row[np.r_[12:28, 52:68]].mean() < 0.05
