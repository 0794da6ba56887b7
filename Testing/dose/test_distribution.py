import numpy as np
import pytest

from ParotidSegLib.dose.choice import read_dose
from ParotidSegLib.dose.distribution import Dose, GlandDose
from ParotidSegLib.volume import Grid, Volume
from Testing.synthetic.doses import ramp_gy, write_rtdose


def sampled(gy_at, low_mm=(-40, -40, -40), high_mm=(40, 40, 40), spacing_mm=(2.5, 2.5, 2.5)):
    grid = Grid.spanning(low_mm, high_mm, spacing_mm)
    return Dose(Volume(gy_at(grid.points()).reshape(grid.shape), grid))


def block(spacing_mm=(1, 1, 3)):
    """A gland that fills ±12 mm on each axis."""
    half = np.array(spacing_mm) / 2
    grid = Grid.spanning(half - 12, 12 - half, spacing_mm)
    return Volume(np.ones(grid.shape, np.uint8), grid)


@pytest.mark.parametrize("spacing_mm", [(1, 1, 3), (0.5, 0.5, 1), (4, 4, 6)])
def test_the_figures_are_the_integrals_of_an_analytic_dose(spacing_mm):
    found = sampled(lambda points: 25 * np.exp(points[:, 2] / 20)).of_gland(block(spacing_mm))
    assert found.mean_dose_gy == pytest.approx(25 * np.sinh(0.6) / 0.6, abs=0.1)
    assert found.median_dose_gy == pytest.approx(25, abs=0.1)
    assert found.v30_percent == pytest.approx(100 * (12 - 20 * np.log(1.2)) / 24, abs=2)


def test_a_dose_on_the_masks_own_voxels_is_not_blurred():
    grid = Grid.spanning((0, 0, 0), (40, 40, 30), (4, 4, 3))
    gy = np.random.default_rng(0).uniform(1, 70, grid.shape)
    found = Dose(Volume(gy, grid)).of_gland(Volume(gy > 20, grid).upright()[2:, ::-1, :])
    inside = gy[2:][gy[2:] > 20]
    expected = inside.mean(), np.median(inside), 100 * (inside >= 30).mean()
    assert (found.mean_dose_gy, found.median_dose_gy, found.v30_percent) == pytest.approx(expected)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(("last_mm", "share"), [(5, "25%"), (-15, "100%")])
def test_a_gland_that_leaves_the_grid_has_no_figures(axis, last_mm, share):
    high_mm = np.where(np.arange(3) == axis, last_mm, 41)
    dose = sampled(lambda points: np.full(len(points), 40.0), (-41, -41, -41), high_mm, (2, 2, 2))
    assert dose.of_gland(block()) == GlandDose(dose_note=f"{share} of the gland lies outside the dose grid")


def test_uneven_planes_end_half_their_last_step_beyond_the_last(planned, tmp_path):
    scan, slice_ = planned
    write_rtdose(tmp_path / "RD.dcm", slice_, heights_mm=[-10, -8, 0, 10])
    points = np.array([[0, -5, 125 + z] for z in (-30, -11.1, -10.9, -3, 14.9, 15.1, 40)])
    gy = read_dose(tmp_path / "RD.dcm", scan).at(points)
    assert np.isnan(gy).tolist() == [True, True, False, False, False, True, True]
    assert gy[3] == pytest.approx(ramp_gy(points)[3])


@pytest.mark.parametrize(
    ("beyond", "has_figures", "words"),
    [(np.nan, False, "outside the dose grid"), (0, True, "exactly 0 Gy"), (-1000, False, "no dose in Gy")],
)
def test_padding_in_the_gland_is_said(beyond, has_figures, words):
    found = sampled(lambda points: np.where(points[:, 0] > 4, beyond, 40.0)).of_gland(block())
    assert words in found.dose_note
    assert (found.mean_dose_gy is not None) == has_figures


def test_centigray_that_claim_to_be_gray_and_an_empty_gland_have_no_figures():
    dose = sampled(lambda points: np.full(len(points), 2600.0))
    assert dose.of_gland(block()) == GlandDose(dose_note="values from 2600 to 2600 in the gland are no dose in Gy")
    assert dose.of_gland(block().holding(0 * block().array)) == GlandDose()
