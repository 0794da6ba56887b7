"""Models of every released format, trained on two synthetic heads, still give the glands that they gave then."""

import json
from pathlib import Path

import pytest

from ParotidSegLib import load_model, read_scan, segment

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_results(name):
    glands = segment(read_scan(HERE / "synthetic-head.nrrd"), load_model(HERE / name)).glands.values()
    found = [value for gland in glands for value in (gland.volume_ml, gland.confidence)]
    assert found == pytest.approx(EXPECTED[name], rel=0.02)
