"""Every choice that the settings offer, from training to labels."""

import numpy as np
import pytest

from ParotidSegLib import Settings, segment, train
from ParotidSegLib.atlas.cases import Atlas
from ParotidSegLib.atlas.training import fit_model
from ParotidSegLib.methods.forest import method as forest
from ParotidSegLib.settings import FEATURES
from Testing.synthetic.heads import gland_dice, head

NLM = [
    *({"feature": name} for name in (*FEATURES, "none", "hog,entropy")),
    *({"search": name} for name in ("full", "bounded")),
    {"vote": "point-wise"},
    {"patch": False},
    {"location": False},
    {"alignment": "rigid-mi"},
]
FORESTS = [{"scenario": name, "trees": 3, "grid_mm": 4} for name in ("I", "II", "III", "IV", "extended")]
ALL = [Settings(), *(Settings("nlm", **more) for more in NLM), *(Settings("forest", **more) for more in FORESTS)]


@pytest.mark.parametrize("settings", ALL, ids=lambda settings: settings.label)
def test_an_unseen_head_is_segmented(small_atlas, settings):
    image, masks = head(9)
    assert min(gland_dice(segment(image, train(small_atlas, settings)).labels, masks)) > 0.8


def test_training_twice_gives_the_same_model(small_atlas):
    cases = list(Atlas(small_atlas).prepared("affine").values())
    first, second = train(small_atlas).learned, fit_model(cases[::-1], Settings()).learned
    assert first.keys() == second.keys()
    for name, array in first.items():
        np.testing.assert_array_equal(array, second[name], name)


@pytest.mark.parametrize(
    ("scenario", "eigenmaps", "forests"), [("I", 1, 1), ("II", 3, 1), ("III", 3, 9), ("IV", 3, 18)]
)
def test_the_scenarios_have_the_papers_parts(small_atlas, scenario, eigenmaps, forests):
    learned = train(small_atlas, Settings("forest", scenario=scenario, trees=3, grid_mm=4)).learned
    assert sum(name.endswith("/landmarks") for name in learned) == eigenmaps
    assert sum(name.endswith("/roots") for name in learned) == forests
    widest = max(array.max() for name, array in learned.items() if name.endswith("/feature"))
    assert widest + 1 == 20 * eigenmaps + 3 + 9 * (scenario == "IV")


def test_a_corner_forests_map_is_shifted_onto_the_voxel_that_it_speaks_of(small_atlas):
    space = train(small_atlas, Settings("nlm")).space
    truth = space.mean_shape > 0.5
    oracles = [lambda voxels, corner=corner: truth[*(voxels + corner).T] for corner in forest.CENTRE_AND_CORNERS]
    maps = forest.Scenario(space, Settings("forest")).maps(oracles, space.voxels)
    np.testing.assert_array_equal(maps, truth[*space.voxels.T, None].repeat(9, axis=1))
