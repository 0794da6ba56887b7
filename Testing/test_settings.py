from argparse import ArgumentParser
from dataclasses import asdict

import pytest

from ParotidSegLib import ParotidSegError, Settings
from ParotidSegLib.cli import options
from ParotidSegLib.features import FEATURES as IMPLEMENTED
from ParotidSegLib.settings import FEATURES


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "unet"}, "one of fusion, nlm, forest, not 'unet'"),
        ({"neighbours": 0}, "from 1 to 200, not 0"),
        ({"neighbours": 2.5}, "of type int"),
        ({"feature_weight": float("nan")}, "not nan"),
        ({"feature": "hog,none"}, "cannot be combined"),
        ({"radius_mm": 8.0, "radius_voxels": 5}, "either in mm or in voxels"),
        ({"method": "nlm", "patch": False, "feature": "none"}, "sees no image"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(ParotidSegError, match=message):
        Settings(**given)


def test_settings_survive_the_command_line():
    settings = Settings(
        method="nlm", feature=("hog", "lbp"), location=False, search="bounded", radius_mm=7.5, neighbours=3
    )
    parser = ArgumentParser()
    options.add_settings(parser)
    assert options.checked_settings(options.given_settings(parser.parse_args(settings.to_arguments()))) == settings


@pytest.mark.parametrize(
    ("given", "idle"),
    [
        ({}, {"radius_mm", "radius_voxels"}),
        ({"search": "bounded", "feature_weight": 0}, set()),
        ({"search": "bounded", "radius_voxels": 5}, {"radius_mm"}),
        ({"search": "bounded", "location": False, "feature": "none"}, {"location_weight", "feature_weight"}),
    ],
)
def test_what_is_switched_off_is_not_in_effect(given, idle):
    assert set(asdict(Settings("nlm", **given))) - set(Settings("nlm", **given).in_effect) == idle | {
        "pretrained",
        "scenario",
        "trees",
    }


def test_only_what_is_in_effect_reaches_the_command_line():
    assert Settings(location=False, location_weight=2, trees=3).to_arguments() == ["--location-weight", "2"]
    assert Settings("nlm", radius_mm=9).label == "nlm"


def test_every_feature_on_offer_exists():
    assert tuple(IMPLEMENTED) == FEATURES
