"""The accuracy that must not be lost, on OpenKBP's validation patients."""

import numpy as np
import pytest

from ParotidSegLib import Settings, evaluate, read_scan, segment, train
from ParotidSegLib.alignment.region import find_regions
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.volume import Grid, Volume
from Testing.synthetic.artefacts import ARTEFACTS, with_artefact
from Testing.synthetic.heads import gland_dice


@pytest.mark.parametrize(("method", "least"), [("fusion", 0.758), ("nlm", 0.75), ("forest", 0.74)])
def test_atlas_17(atlas17, validation, method, least):
    dice = list(evaluate(validation, train(atlas17, Settings(method))).values(method).values())
    assert len(dice) == 58
    assert np.mean(dice) >= least
    assert min(dice) >= 0.25


@pytest.fixture(scope="module")
def clean(validation, builtin):
    return list(evaluate(validation, builtin).values("fusion").values())


def test_the_builtin_model(clean):
    assert np.mean(clean) >= 0.765
    assert min(clean) >= 0.25


@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_bolus_and_streaks_cost_little(validation, builtin, clean, artefact):
    dice = []
    for seed, case in enumerate(map(read_case, find_cases(validation))):
        dice += gland_dice(segment(with_artefact(case, artefact, seed), builtin).labels, case.masks)
    assert np.mean(clean) - np.mean(dice) <= 0.02


@pytest.mark.parametrize("name", ["pt_012", "pt_034", "pt_049", "pt_083"])
def test_a_thin_patients_cheek_is_not_taken_for_bolus_in_a_smooth_scan(data, builtin, name):
    coarse = read_scan(data / "openkbp" / "atlas" / name).volume
    body = coarse.grid.points(coarse.array > 0)
    grid = Grid.spanning(body.min(axis=0) - 20, body.max(axis=0) + 20, (1, 1, 2.5))
    regions = find_regions(Volume(coarse.resampled(grid).astype(np.int16), grid), builtin.template, "affine")
    assert not any(region.peeled for region in regions.values())
