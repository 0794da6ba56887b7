"""Models of every released format, trained on two synthetic heads, still give what they gave then.

Release 0.1.0 wrote the models and `format1-results.npz`, which holds one aligned region of `synthetic-head.nrrd`, each
model's probability for it, and each model's result for the whole scan. Never make these files again.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ParotidSegLib import Side, load_model, read_scan, segment
from ParotidSegLib.alignment.affine import Fit
from ParotidSegLib.alignment.region import Region
from ParotidSegLib.features import FEATURES, WINDOW_HU
from ParotidSegLib.volume import Grid, Volume
from Testing.synthetic.heads import volume_of

HERE = Path(__file__).parent
METHODS = ("fusion", "nlm", "forest")
VARIANTS = {
    "nlm full": {"search": "full"},
    "nlm bounded": {"search": "bounded"},
    "nlm point-wise": {"vote": "point-wise"},
}


@pytest.fixture(scope="module")
def then():
    with np.load(HERE / "format1-results.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", [*METHODS, *VARIANTS])
def test_an_aligned_region_gets_exactly_the_same_probability(then, name):
    model, hu = load_model(HERE / f"format1-{name.split()[0]}.parotidseg"), then["region/hu"]
    model = replace(model, settings=replace(model.settings, **VARIANTS.get(name, {})))
    region = Region(
        Volume(hu, Grid(hu.shape, then["region/index_to_world"])), Fit(then["region/template_to_scan"], 1, 1)
    )
    probability = model.probabilities(region)[0]
    np.testing.assert_allclose(probability.grid.index_to_world, then[f"{name}/index_to_world"], atol=1e-6)
    # Another processor's rounding can swap two neighbours that are equally near, which changes one patch a little.
    errors = np.abs(probability.array - then[f"{name}/probability"])
    assert (errors > 1e-4).sum() <= 125
    assert errors.sum() < 2


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_gives_the_numbers_that_models_were_trained_on(then, name):
    window = np.clip(then["region/hu"], *WINDOW_HU).astype(np.float32)
    found, expected = FEATURES[name](window, (5, 9, 9)).at(then["features/voxels"]), then[f"features/{name}"]
    # The textons are a k-means of the image, in which rounding can move a sample to another class.
    assert np.abs(found - expected).sum() < np.abs(expected).sum() * (0.02 if name == "mpb" else 1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_scan_gets_nearly_the_same_glands(then, method):
    """Loose enough for better alignment and outlining, but not for a shift of one voxel along any axis."""
    model = load_model(HERE / f"format1-{method}.parotidseg")
    assert model.cut == then[f"{method}/cut"]
    result = segment(read_scan(HERE / "synthetic-head.nrrd"), model)
    labels = volume_of(result.labels)
    for side in Side:
        now, before = labels.array == side, then[f"{method}/labels"] == side
        assert 2 * (now & before).sum() / (now.sum() + before.sum()) > 0.93
        assert np.linalg.norm(labels.grid.points(now).mean(axis=0) - labels.grid.points(before).mean(axis=0)) < 1
    now, before = (
        result.probability().resampled(labels.grid, 0, 0),
        then[f"{method}/scan_percent"] / 100,
    )
    assert np.abs(now - before).sum() < 0.12 * before.sum()


def test_a_models_identity_outlasts_new_settings_and_formats():
    """Users' results are marked with it."""
    assert load_model(HERE / "format1-nlm.parotidseg").identity == "0d31ea1b910c"
