"""Every choice that the settings offer, from training to labels."""

import numpy as np
import pytest

from ParotidSegLib import Settings, segment, train
from ParotidSegLib.atlas.cases import Atlas
from ParotidSegLib.atlas.training import fit_model
from ParotidSegLib.methods.forest import method as forest
from ParotidSegLib.methods.nlm import method as nlm
from ParotidSegLib.settings import FEATURES
from Testing.synthetic.heads import gland_dice, head_with_odd_glands, write_atlas

NLM = [
    *({"feature": name} for name in (*FEATURES, "none", "hog,entropy")),
    *({"search": name} for name in ("full", "bounded")),
    {"search": "bounded", "radius_voxels": 3},
    {"vote": "point-wise"},
    {"patch": False},
    {"location": False},
    {"alignment": "rigid-mi"},
]
FORESTS = [{"scenario": name, "trees": 3, "grid_mm": 4} for name in ("I", "II", "III", "IV", "extended")]
ALL = [
    Settings(),
    Settings(pretrained=False),
    *(Settings("nlm", **more) for more in NLM),
    *(Settings("forest", **more) for more in FORESTS),
]


@pytest.fixture(scope="module", autouse=True)
def every_gland_is_drawn():
    """To the network, a gland that is moved within a bed of painted fat can look like surgery."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ParotidSegLib.outline._LEAST_GLAND_ML", 0)
        yield


@pytest.fixture(scope="module")
def odd_atlas(tmp_path_factory):
    return write_atlas(tmp_path_factory.mktemp("odd"), range(4), make=head_with_odd_glands)


@pytest.fixture(scope="module")
def unseen():
    return head_with_odd_glands(9)


@pytest.fixture(scope="module")
def mean_shape_dice(odd_atlas, unseen):
    """What alignment alone achieves on each side, at the cut that suits it best."""
    model = train(odd_atlas, Settings("nlm"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nlm, "predictor", lambda arrays, space, settings: lambda region: [space.mean_shape] * 2)
        results = [segment(unseen[0], model.with_cut(cut)) for cut in (0.3, 0.4, 0.5)]
    return np.max([gland_dice(result.labels, unseen[1]) for result in results], axis=0)


@pytest.mark.parametrize("settings", ALL, ids=lambda settings: settings.label)
def test_an_unseen_head_is_segmented_better_than_by_the_mean_shape(odd_atlas, unseen, mean_shape_dice, settings):
    dice = gland_dice(segment(unseen[0], train(odd_atlas, settings)).labels, unseen[1])
    assert (dice > mean_shape_dice + 0.1).all()
    assert min(dice) > (0.93 if settings.method == "fusion" else 0.83 if settings.patch else 0.75)


def test_training_twice_gives_the_same_model(odd_atlas):
    cases = list(Atlas(odd_atlas).prepared("affine").values())
    first, second = train(odd_atlas).learned, fit_model(cases[::-1], Settings()).learned
    assert first.keys() == second.keys()
    for name, array in first.items():
        np.testing.assert_array_equal(array, second[name], name)


@pytest.mark.parametrize(
    ("scenario", "eigenmaps", "forests"), [("I", 1, 1), ("II", 3, 1), ("III", 3, 9), ("IV", 3, 18)]
)
def test_the_scenarios_have_the_papers_parts(odd_atlas, scenario, eigenmaps, forests):
    learned = train(odd_atlas, Settings("forest", scenario=scenario, trees=3, grid_mm=4)).learned
    assert sum(name.endswith("/landmarks") for name in learned) == eigenmaps
    assert sum(name.endswith("/roots") for name in learned) == forests
    widest = max(array.max() for name, array in learned.items() if name.endswith("/feature"))
    assert widest + 1 == 20 * eigenmaps + 3 + 9 * (scenario == "IV")


def test_a_corner_forests_map_is_shifted_onto_the_voxel_that_it_speaks_of(odd_atlas):
    space = train(odd_atlas, Settings("nlm")).space
    truth = space.mean_shape > 0.5
    oracles = [lambda voxels, corner=corner: truth[*(voxels + corner).T] for corner in forest.CENTRE_AND_CORNERS]
    maps = forest.Scenario(space, Settings("forest")).maps(oracles, space.voxels)
    np.testing.assert_array_equal(maps, truth[*space.voxels.T, None].repeat(9, axis=1))
