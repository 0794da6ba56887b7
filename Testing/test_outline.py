"""Each rule between a probability and a mask, on a slab of tissue with 1 mm voxels."""

import numpy as np
import pytest

from ParotidSegLib.outline import outline
from ParotidSegLib.volume import Grid, Volume

GRID = Grid.spanning((0, 0, 0), (39, 19, 19), (1, 1, 1))


def mask_of(probability, hu=0, cut=0.5):
    probability, hu = (Volume(np.broadcast_to(np.float32(array), GRID.shape), GRID) for array in (probability, hu))
    return outline(probability, hu, cut)[1].resampled(GRID, outside=0, order=0)


def columns(mask):
    return np.flatnonzero(mask[10, 10]).tolist()


@pytest.mark.parametrize(("cut", "first"), [(0.31, 16), (0.51, 26)])
def test_the_cut_places_the_edge(cut, first):
    assert columns(mask_of(np.arange(40) / 50, cut=cut)) == list(range(first, 40))


def test_air_and_two_millimetres_of_skin_are_never_gland():
    assert columns(mask_of(0.8, np.where(np.arange(40) < 10, -1000, 0), cut=0.3)) == list(range(12, 40))


@pytest.mark.parametrize(("hu", "last"), [(300, 29), (200, 39), (-200, 39)])
def test_bone_is_taken_out_but_fat_and_contrast_stay(hu, last):
    assert columns(mask_of(0.8, np.where(np.arange(40) < 30, 0, hu), cut=0.2)) == list(range(last + 1))


@pytest.mark.parametrize("value", [400, -400])
@pytest.mark.parametrize(("probability", "kept"), [(0.9, True), (0.8, False)])
def test_a_vessel_or_streak_stays_only_deep_in_the_gland(value, probability, kept):
    hu = np.zeros(GRID.shape)
    hu[:, 10, 20] = value
    assert mask_of(probability, hu)[10, 10, 20] == kept


def test_only_the_largest_part_is_kept():
    assert columns(mask_of(np.repeat([1, 0, 1, 0], [8, 8, 16, 8]))) == list(range(16, 32))


def test_a_pinhole_is_smoothed_away_but_a_thin_lobe_is_not():
    probability = np.zeros(GRID.shape)
    probability[:, :, :20] = probability[:, 9:12, :] = 0.8
    probability[10, 10, 10] = 0
    assert columns(mask_of(probability)) == list(range(40))


def test_no_probability_gives_no_gland():
    assert not mask_of(0).any()


def test_sharpening_moves_a_blurred_edge_onto_the_tissues_own():
    x = GRID.points()[:, 0].reshape(GRID.shape)
    x = x - x.mean()
    blurred = Volume(np.clip(0.5 - x / 20, 0, 1).astype(np.float32), GRID)
    for edge_mm in (-2, 2):
        hu = Volume(np.where(x < edge_mm, 20, -100).astype(np.int16), GRID)
        plain, sharp = (outline(blurred, hu, 0.5, sharpen=on)[1].resampled(GRID, 0, 0) for on in (False, True))
        assert (sharp != (x < edge_mm)).sum() < 0.6 * (plain != (x < edge_mm)).sum()
