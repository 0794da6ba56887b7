"""The accuracy that must not be lost, on OpenKBP's validation patients."""

import numpy as np
import pytest

from ParotidSegLib import ParotidSegError, Settings, cross_validate, evaluate, read_scan, segment, train
from ParotidSegLib.alignment.region import find_regions
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.io.images.image_file import read_volume
from ParotidSegLib.network.design import Output
from ParotidSegLib.volume import Grid, Volume
from Testing.synthetic.artefacts import ARTEFACTS, with_artefact
from Testing.synthetic.heads import gland_dice
from Testing.synthetic.volumes import whole_masks


@pytest.mark.parametrize(("method", "least"), [("fusion", 0.77), ("nlm", 0.75), ("forest", 0.74)])
def test_atlas_17(atlas17, validation, method, least):
    dice = list(evaluate(validation, train(atlas17, Settings(method))).values(method).values())
    assert len(dice) == 58
    assert np.mean(dice) >= least
    assert min(dice) >= 0.25


@pytest.fixture(scope="module")
def clean(validation, builtin):
    return list(evaluate(validation, builtin).values("fusion").values())


def test_the_builtin_model(clean):
    assert np.mean(clean) >= 0.767
    assert min(clean) >= 0.25


@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_bolus_and_streaks_cost_little(validation, builtin, clean, artefact):
    dice = []
    for seed, case in enumerate(map(read_case, find_cases(validation)[:8])):
        dice += gland_dice(segment(with_artefact(case, artefact, seed), builtin).labels, whole_masks(case))
    assert np.mean(clean[: len(dice)]) - np.mean(dice) <= 0.02


@pytest.mark.parametrize("name", ["pt_012", "pt_034", "pt_049", "pt_083"])
def test_a_thin_patients_cheek_is_not_taken_for_bolus_in_a_smooth_scan(data, builtin, name):
    coarse = read_scan(data / "openkbp" / "atlas" / name).volume
    body = coarse.grid.points(coarse.array > 0)
    grid = Grid.spanning(body.min(axis=0) - 20, body.max(axis=0) + 20, (1, 1, 2.5))
    regions = find_regions(Volume(coarse.resampled(grid).astype(np.int16), grid), builtin.template, "affine")
    assert max(region.seen.volume_ml(Output.FOREIGN) for region in regions.values()) < 3


def test_the_contour_stays_out_of_real_bolus(data, builtin):
    result = segment(read_scan(data / "hard" / "bolus.nrrd"), builtin)
    bolus = read_volume(data / "hard" / "bolus-material.nrrd")
    for side, mask in result.masks.items():
        assert bolus.resampled(mask.grid, 0, order=0)[mask.array].sum() * mask.grid.voxel_ml <= 0.5
        assert result.glands[side].volume_ml > 12
        assert any("Bolus" in reason for reason in result.glands[side].reasons)


def test_a_head_with_heavy_dental_metal_is_outlined_with_a_warning(data, builtin):
    case = read_case(*find_cases(data / "hard" / "streaks"))
    result = segment(case.scan, builtin)
    assert min(gland_dice(result.labels, whole_masks(case))) > 0.6
    assert all(any("streaks" in reason for reason in gland.reasons) for gland in result.glands.values())


def test_the_network_is_never_scored_on_its_own_patients(data, tmp_path):
    for name in ("pt_002", "pt_029", "pt_036"):
        (tmp_path / name).symlink_to(data / "openkbp" / "atlas" / name)
    with pytest.raises(ParotidSegError, match="was trained on pt_002"):
        evaluate(tmp_path)
    notes = []
    scores = cross_validate(tmp_path, notify=notes.append)
    assert scores.settings == ["fusion --no-pretrained"]
    assert "has learned from 3 of these cases" in notes[0]
