from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ParotidSegLib import Settings
from ParotidSegLib.features.patches import CENTRE, box_offsets
from ParotidSegLib.methods import search
from ParotidSegLib.methods.descriptor import Projection, feature_and_location_blocks
from ParotidSegLib.methods.nlm import method as nlm
from ParotidSegLib.methods.nlm.method import bounded_search, patch_shape
from ParotidSegLib.methods.nlm.votes import neighbour_weights, vote
from ParotidSegLib.methods.space import Space
from ParotidSegLib.progress import silent
from ParotidSegLib.volume import Grid


def space_of(spacing_mm):
    grid = Grid.spanning((0, 0, 0), (20, 24, 30), spacing_mm)
    return Space(grid, grid.spacing_mm, np.ones(grid.shape))


@pytest.mark.parametrize("offsets", [CENTRE, box_offsets((3, 3, 5))], ids=["equation 2", "equation 3"])
def test_votes_follow_the_equations(offsets):
    random, shape, k, f, ell = np.random.default_rng(0), (4, 5, 6), 3, 0.3, 1
    atlas, voxels = random.integers(2, size=(2, *shape)).astype(np.uint8), np.argwhere(np.ones(shape))
    sources, squares = random.integers(atlas.size, size=(len(voxels), k)), random.uniform(0, 9, (len(voxels), k))
    expected = np.zeros(shape)
    for x in voxels:
        above = below = 0
        for (number, y), i in product(enumerate(voxels), range(k)):
            if (x - y).tolist() in offsets.tolist():
                case, *centre = np.unravel_index(sources[number, i], atlas.shape)
                at = centre + x - y
                weight = np.exp(-squares[number, i] / (2 * (1 + f + ell)))
                above += weight * (atlas[case, *at] if (at >= 0).all() and (at < shape).all() else 0)
                below += weight
        expected[*x] = above / below
    found = vote(atlas, sources, neighbour_weights(squares, sources, 1 + f + ell), voxels, offsets)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_each_block_adds_its_weight_to_the_variance():
    rows = np.random.default_rng(0).normal(size=(500, 12)) * np.repeat([80, 0.01, 7], [5, 4, 3])
    blocks = [(1, rows[:, :5]), (0.3, rows[:, 5:9]), (2, rows[:, 9:])]
    projection = Projection.fitting([None], lambda *_: blocks, space_of((2, 2, 2)), Settings(), None)
    np.testing.assert_allclose(np.add.reduceat(projection(blocks).var(axis=0), [0, 5, 9]), [1, 0.3, 2], rtol=1e-3)


def test_several_features_share_the_feature_weight(space):
    settings = Settings("nlm", feature="mean,hog", feature_weight=0.8, location_weight=2)
    blocks = feature_and_location_blocks(space.mean_shape, space.voxels, (3, 3, 3), space, settings)
    assert [weight for weight, _ in blocks] == [0.4, 0.4, 2]


def test_the_atlas_keeps_its_glands_size_and_half_of_its_patches(space, ball):
    learned = nlm.train([ball(n) for n in range(4)], space, Settings("nlm"), silent)
    assert learned["labels"].sum() * 2.5**3 / 4 == pytest.approx(4 / 3 * np.pi * 8.5**3, rel=0.03)
    assert len(set(learned["sources"])) == 4 * (len(space.voxels) // 2)
    assert learned["cut"] == 0.42


def test_the_papers_grid_gets_the_papers_patch():
    assert patch_shape(space_of((1, 1, 2.5)), Settings()) == (5, 9, 9)
    assert patch_shape(space_of((1, 1, 2.5)), Settings(patch_mm=3, patch_depth_mm=2.5)) == (1, 3, 3)


@pytest.fixture(scope="module")
def points():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(6200, 5)) @ random.normal(size=(5, 24))).astype(np.float32)
    return rows[200:], rows[:200], cdist(rows[:200], rows[200:], "sqeuclidean")


def test_full_search_is_exact(points):
    rows, queries, squares = points
    np.testing.assert_allclose(search.full_search(rows, queries, 10)[0], np.sort(squares)[:, :10], atol=1e-2)


def test_approximate_search_finds_nearly_all_the_exact_neighbours(points):
    rows, queries, squares = points
    _, found = search.ApproximateSearch(rows, search.cell_centres(rows))(queries, 10)
    assert np.mean([np.isin(a, b) for a, b in zip(found, squares.argsort()[:, :10], strict=True)]) > 0.95


def test_bounded_search_is_exact_within_its_radius(points):
    rows, queries, squares = points
    places = np.random.default_rng(1).integers(20, size=(6200, 3)) * 2.5
    places[0] = 500
    squares = np.where(cdist(places[:200], places[200:]) <= 5, squares, np.inf)
    distances, found = search.BoundedSearch(rows, places[200:], places[:200], 5, 7)(queries, 20)
    np.testing.assert_allclose(distances, np.sort(squares)[:, :20], atol=1e-2)
    np.testing.assert_allclose(np.where(found < 0, np.inf, np.take_along_axis(squares, found, 1)), distances, atol=1e-2)


@pytest.mark.parametrize(
    ("pixel_mm", "radius", "positions"),
    [(1, {"radius_voxels": 5}, 515), (2.5, {"radius_voxels": 5}, 515), (1, {}, 205), (2.5, {}, 33)],
)
def test_a_radius_reaches_as_many_positions_as_the_docs_say(pixel_mm, radius, positions):
    voxels, settings = np.argwhere(np.ones((13, 13, 13))), Settings("nlm", search="bounded", **radius)
    rows, space = np.zeros((len(voxels), 2), np.float32), space_of((pixel_mm, pixel_mm, 2.5))
    _, found = bounded_search(rows, voxels, np.array([[6, 6, 6]]), space, settings)(rows[:1], 600)
    assert (found >= 0).sum() == positions
