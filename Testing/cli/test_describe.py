import hashlib
import json
from datetime import date
from pathlib import Path

import pytest

from ParotidSegLib import load_model

STORED = Path(__file__).resolve().parents[1] / "stored"


def test_a_model_carries_what_its_maker_says_and_keeps_its_identity(small_atlas, tmp_path, command):
    named, plain, words = tmp_path / "named", tmp_path / "plain", ("train", small_atlas, "--method", "nlm", "-o")
    assert command(*words, named, "--name", "Süd 1", "--date", "2026-03-31", "--note", "Guideline contours")[0] == 0
    before = date.today()
    assert command(*words, plain)[0] == 0
    code, text, _ = command("describe", named)
    lines = ["Name: Süd 1", "Date: 2026-03-31", "Note: Guideline contours", f"Identity: {load_model(plain).identity}"]
    lines += [f"File SHA-256: {hashlib.sha256(named.read_bytes()).hexdigest()}", "  method = nlm"]
    assert (code, [line for line in lines if line not in text.splitlines()]) == (0, [])
    assert before <= date.fromisoformat(load_model(plain).about.date) <= date.today()


def test_the_built_in_model_and_one_of_the_first_release_are_described(command, builtin):
    result = json.loads(command("describe", "built-in", "--events")[1].splitlines()[-1])["result"]
    assert result["identity"] == builtin.identity
    assert result["settings"]["cut"] == builtin.cut
    assert "Name: (none given)" in command("describe", STORED / "format1-nlm.parotidseg")[1]


def test_a_date_that_could_be_read_in_two_ways_is_refused(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        command("train", "atlas", "-o", "model", "--date", "01/02/2026")
    assert "2026-03-31" in capsys.readouterr().err
