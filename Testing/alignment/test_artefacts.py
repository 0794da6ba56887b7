import numpy as np

from ParotidSegLib.alignment.skin import peeled
from ParotidSegLib.alignment.streaks import clear_of_streaks, mend_streaks
from ParotidSegLib.network.design import Output
from ParotidSegLib.network.reading import Reading
from ParotidSegLib.volume import Grid, Volume

FINE, COARSE = (Grid.spanning((0, 0, 0), (60, 40, 30), spacing) for spacing in ((1, 1, 3), (2.5, 2.5, 2.5)))


def cheek(foreign_mm):
    """Tissue up to x = 47 mm and then air, and a reading in which the given stretch is foreign."""
    x = FINE.points()[:, 0].reshape(FINE.shape)
    hu, percent = Volume(np.where(x <= 47, 20, -1000).astype(np.int16), FINE), np.zeros((*COARSE.shape, 4), np.uint8)
    foreign = hu.holding(100.0 * ((x > foreign_mm[0]) & (x <= foreign_mm[1])))
    percent[..., Output.FOREIGN] = foreign.blurred(1).resampled(COARSE)
    return hu, Reading(percent, COARSE)


def test_a_sheet_goes_right_up_to_its_outer_face_and_the_patient_stays():
    hu, reading = cheek((35, 47))
    bare = peeled(hu, reading).array
    assert (bare[..., 37:] == -1000).all()
    assert (bare[..., :35] == 20).all()
    assert (hu.array[..., :48] == 20).all()


def test_nothing_is_taken_out_from_under_the_skin():
    hu, reading = cheek((15, 25))
    assert peeled(hu, reading) is hu


def test_streaked_slices_are_interpolated_and_no_others():
    random = np.random.default_rng(0)
    clean = np.arange(20)[:, None, None] * 5 + np.zeros((20, 30, 25))
    volume = Volume(clean.astype(np.int16), Grid(clean.shape, np.diag([4.0, 4, 3, 1])[:, [2, 1, 0, 3]]))
    volume.array[8:11] += random.integers(-250, 250, (3, 30, 25), np.int16)
    assert np.flatnonzero(clear_of_streaks(volume).array[:, 0, 0] == 0).tolist() == [8, 9, 10]
    assert mend_streaks(volume).tolist() == [8, 9, 10]
    np.testing.assert_allclose(volume.array, clean, atol=1)
