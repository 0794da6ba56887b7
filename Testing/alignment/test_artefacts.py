import numpy as np
import pytest

from ParotidSegLib.alignment.bolus import peel
from ParotidSegLib.alignment.streaks import mend_streaks
from ParotidSegLib.volume import Grid, Volume
from Testing.synthetic.heads import sample


def cheek(layers):
    """Flat layers, given from the outside as (mm, HU), over skin, fat and gland; and the column of the skin."""
    outer = np.repeat([-1000, *(hu for _, hu in layers)], [6, *(mm for mm, _ in layers)])
    array = np.tile(np.r_[outer, np.repeat([40, -100, 10], [2, 4, 50])], (24, 70, 1))
    random = np.random.default_rng(0)
    array = array + random.normal(0, 6, array.shape)
    array[..., len(outer) :] += random.normal(0, 25, array[..., len(outer) :].shape)
    return Volume(array.astype(np.int16), Grid(array.shape, np.diag([1.0, 1, 3, 1])[:, [2, 1, 0, 3]])), len(outer)


@pytest.mark.parametrize(
    "layers",
    [[(5, 0)], [(15, -100)], [(10, 50), (3, -1000)], [(2, 150), (2, -1000)], [(2, 150), (2, -1000), (10, -20)]],
    ids=["thin", "like fat", "air gap", "mask", "mask over bolus"],
)
def test_foreign_layers_go_and_the_patient_stays(layers):
    volume, skin = cheek(layers)
    before = volume.array.copy()
    assert peel(volume)
    assert (volume.array[..., :skin] < -900).mean() > 0.98
    np.testing.assert_array_equal(volume.array[..., skin + 2 :], before[..., skin + 2 :])


def test_a_bare_cheek_is_left_alone_even_when_blurred():
    assert not peel(cheek([])[0])
    assert not peel(sample().copy()[:, :, :42])


def test_streaked_slices_are_interpolated_and_no_others():
    random = np.random.default_rng(0)
    clean = np.arange(20)[:, None, None] * 5 + np.zeros((20, 30, 25))
    volume = Volume(clean.astype(np.int16), Grid(clean.shape, np.diag([4.0, 4, 3, 1])[:, [2, 1, 0, 3]]))
    volume.array[8:11] += random.integers(-250, 250, (3, 30, 25), np.int16)
    assert mend_streaks(volume).tolist() == [8, 9, 10]
    np.testing.assert_allclose(volume.array, clean, atol=1)
