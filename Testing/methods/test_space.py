from dataclasses import replace

import numpy as np
import pytest

from ParotidSegLib import Settings
from ParotidSegLib.alignment.affine import Fit
from ParotidSegLib.alignment.region import Region
from ParotidSegLib.alignment.template import GLAND_CENTRE
from ParotidSegLib.methods.space import Example, Space, gland_tissue
from ParotidSegLib.volume import Grid, Volume


def cube(pixel_mm):
    """A gland 20 mm wide, where the template has it."""
    grid = Grid.spanning(GLAND_CENTRE - 20, GLAND_CENTRE + 20, (pixel_mm, pixel_mm, 2))
    inside = (np.abs(grid.points() - GLAND_CENTRE).max(axis=1) < 10).reshape(grid.shape)
    return Example(0, Region(Volume(100.0 * inside, grid), Fit(np.eye(4), 1, 1)), Volume(inside.astype(np.uint8), grid))


@pytest.mark.parametrize(
    ("settings", "pixel_mm", "working_mm"),
    [
        (Settings(), 1.5, 2.5),
        (Settings(grid_mm=4), 1.5, 4),
        (Settings("nlm"), 1.5, 1.5),
        (Settings("nlm"), 0.7, 1),
        (Settings("forest"), 4, 2.5),
        (Settings("forest", grid_mm=3), 1.5, 3),
    ],
)
def test_the_working_grid_is_as_the_docs_say(settings, pixel_mm, working_mm):
    np.testing.assert_allclose(Space.fitting([cube(pixel_mm)], settings).grid.spacing_mm, [2.5, working_mm, working_mm])


def test_the_space_holds_the_atlas_glands_with_a_margin_and_context():
    example = cube(1)
    space = Space.fitting([example, replace(example, patient=1)], Settings())
    assert space.mean_shape.sum() * space.grid.voxel_ml == pytest.approx(19 * 19 * 18 / 1000, rel=0.1)
    reach_mm = np.abs(space.grid.points(space.painted(1) > 0) - GLAND_CENTRE).max(axis=0)
    assert ((reach_mm > 13) & (reach_mm < 18)).all()
    assert (np.abs(space.grid.corners() - GLAND_CENTRE).max(axis=0) >= reach_mm + 9).all()


def test_the_glands_tissue_is_that_of_its_core_without_air_or_metal():
    hu = np.r_[np.random.default_rng(0).normal(30, 10, 2000), np.full(2500, 3000), np.full(5000, -90)]
    assert gland_tissue(hu, np.repeat([0.8, 0.4], [4500, 5000])) == pytest.approx((30, 10), abs=1)
