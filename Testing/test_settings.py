from argparse import ArgumentParser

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
    settings = Settings(method="nlm", feature=("hog", "lbp"), location=False, radius_mm=7.5, neighbours=3)
    parser = ArgumentParser()
    options.add_settings(parser)
    assert options.checked_settings(options.given_settings(parser.parse_args(settings.to_arguments()))) == settings


def test_every_feature_on_offer_exists():
    assert tuple(IMPLEMENTED) == FEATURES
