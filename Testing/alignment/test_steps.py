"""The single steps of alignment, which the whole can do without on an easy head."""

import numpy as np
import pytest

from ParotidSegLib import Side
from ParotidSegLib.alignment.affine import Fit
from ParotidSegLib.alignment.head import credibility, pose
from ParotidSegLib.alignment.region import Region, find_regions
from ParotidSegLib.alignment.side import fit_sides
from ParotidSegLib.alignment.streaks import mend_streaks
from ParotidSegLib.alignment.template import GLAND_CENTRE, SIDE_GRID, shipped_template
from ParotidSegLib.alignment.tissue import tissue_map
from ParotidSegLib.io.padding import scanned_part
from ParotidSegLib.volume import Grid, Volume, transform, translation
from Testing.synthetic.artefacts import with_streaks
from Testing.synthetic.heads import sample


def error_mm(fit, truth):
    """The mean over the corners of the side template."""
    return np.linalg.norm(transform(fit.template_to_scan - truth, SIDE_GRID.corners()), axis=1).mean()


def test_each_side_is_fitted_beyond_the_heads_fit():
    tissue, template = tissue_map(sample()), shipped_template()
    fit = fit_sides(tissue, Fit(translation(np.array([3.0, -5, 4])), 1, 1), template, "affine")[Side.LEFT]
    assert error_mm(fit, np.eye(4)) < 2


def test_a_block_of_metal_hardly_moves_the_fit():
    tissue, target = tissue_map(sample()), shipped_template().side_target
    clean = target.fit(tissue, np.eye(4))
    tissue.array[tissue.grid.box_around(np.array([[60, -30, -20], [90, 0, 10]]))] = 1
    assert error_mm(target.fit(tissue, np.eye(4)), clean.template_to_scan) < 1


@pytest.mark.parametrize(("landing_mm", "expected_mm"), [(8, 8), (25, 0)])
def test_a_poor_side_is_tried_again_but_stays_near_the_head(monkeypatch, landing_mm, expected_mm):
    """Only a start further back than the head's fit leads to a good fit, which lies `landing_mm` back."""
    template = shipped_template()

    def fit(tissue, start):
        return Fit(translation(np.array([0, landing_mm, 0])), 0.9, 1) if start[1, 3] > 4 else Fit(start, 0.3, 1)

    monkeypatch.setattr(template.side_target, "fit", fit)
    monkeypatch.setattr(template.side_target, "measure", lambda tissue, start: Fit(start, 0.2, 1))
    found = fit_sides(None, Fit(np.eye(4), 1, 1), template, "affine")[Side.LEFT]
    np.testing.assert_allclose(transform(found.template_to_scan, GLAND_CENTRE) - GLAND_CENTRE, [0, expected_mm, 0])


@pytest.mark.parametrize(("scale", "coverage", "expected"), [(1, 1, 0.9), (0.5, 1, 0), (1.7, 1, 0), (1, 0.2, 0)])
def test_a_fit_of_an_impossible_size_or_to_a_sliver_is_not_believed(scale, coverage, expected):
    assert credibility(Fit(pose((10, 0, 0), scale), 0.9, coverage)) == expected


def test_blank_slices_at_the_ends_count_as_not_scanned():
    scan = sample().copy()
    scan.array[:15] = scan.array[45:] = -1000
    np.testing.assert_allclose(scanned_part(scan).grid.corners(), scan[15:45, :, :].grid.corners())


def test_a_scan_that_is_noisy_throughout_is_not_mended():
    grid = Grid.spanning((0, 0, 0), (100, 100, 60), (4, 4, 3))
    noise = np.random.default_rng(0).normal(0, 80, grid.shape).astype(np.int16)
    volume = Volume(noise.copy(), grid)
    assert not len(mend_streaks(volume))
    np.testing.assert_array_equal(volume.array, noise)


def test_a_region_has_its_streaks_mended_and_the_scan_keeps_them():
    streaked = with_streaks(sample(), np.zeros(3), 0)
    given = streaked.array.copy()
    region = find_regions(streaked, shipped_template(), "affine")[Side.LEFT]
    clean = sample().resampled(region.hu.grid, order=0)
    soft = np.abs(clean) < 150
    before, after = (np.abs(hu - clean)[soft].mean() for hu in (streaked.resampled(region.hu.grid), region.hu.array))
    assert after < before / 3
    np.testing.assert_array_equal(streaked.array, given)


def sampled(values, pixel_mm, atlas_mm):
    """A profile along x, read at the scan's own voxels by a model whose atlas has voxels of `atlas_mm`."""
    grid = Grid.spanning((0, 0, 0), (pixel_mm * (len(values) - 1), 0, 0), (pixel_mm,) * 3)
    region = Region(Volume(np.array(values, np.int16)[None, None], grid), Fit(np.eye(4), 1, 1))
    return region.sampled(grid, np.full(3, atlas_mm))[0, 0]


def test_a_scan_is_blurred_only_if_it_is_finer_than_the_atlas():
    spike = [0] * 5 + [100] + [0] * 5
    np.testing.assert_allclose(sampled(spike, 1, 1), spike, atol=1e-3)
    sigma_mm = np.sqrt(sampled(spike, 1, 4) @ np.arange(-5, 6) ** 2 / 100)
    assert sigma_mm == pytest.approx(0.2 * np.sqrt(4**2 - 1), abs=0.02)


def test_metal_bleeds_into_its_surroundings_no_more_than_bone_does():
    np.testing.assert_array_equal(sampled([0, 0, 3000, 0, -1000], 1, 4), sampled([0, 0, 400, 0, -300], 1, 4))
