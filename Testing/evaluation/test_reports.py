import csv
import re
import shutil

import pytest

from ParotidSegLib import Settings, cross_validate
from ParotidSegLib.evaluation import cross_validation
from Testing.synthetic.atlas import write_case
from Testing.synthetic.dicom import PATIENT_NAME
from Testing.synthetic.heads import head, volume_of, write_atlas


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_failures_count_and_names_stay_text(tmp_path, command):
    folder = write_atlas(tmp_path / "cases", [8], "rtstruct")
    image, masks = head(9)
    phantom = volume_of(image)
    write_case("pddca", phantom.holding(phantom.array.clip(max=0)).to_image(), masks, folder, "=1+1&amp;")
    (folder / "broken").mkdir()
    (folder / "broken" / "img.nrrd").write_text("NRRD")
    code, out, _ = command("evaluate", folder, "-o", tmp_path / "out")
    scores, page = rows(tmp_path / "out" / "scores.csv"), (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert code == 1
    assert [(row["case"], bool(row["failure"])) for row in scores[::2]] == [
        ("'=1+1&amp;", True),
        ("broken", True),
        ("case8", False),
    ]
    assert f"mean Dice {sum(float(row['dice']) for row in scores[4:]) / 6:.3f} on 6 glands" in out
    assert "=1+1&amp;amp;" in page
    assert PATIENT_NAME.split("^")[0] not in page
    assert {source[:11] for source in re.findall('(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert "exists" in command("evaluate", folder, "-o", tmp_path / "out")[2]


def test_scoring_a_training_case_is_refused(small_atlas, tmp_path, command):
    write_case("rtstruct", *head(1), tmp_path / "cases", "renamed")
    code, _, error = command("evaluate", tmp_path / "cases", "-o", tmp_path, "--atlas", small_atlas, "--method", "nlm")
    assert (code, "was trained on renamed" in error) == (1, True)


def test_settings_are_compared_side_by_side(small_atlas, tmp_path, command):
    words = "--method", "nlm", "--compare", "vote=point-wise location=off", "--folds", 2
    assert command("cross-validate", small_atlas, "-o", tmp_path, *words)[0] == 0
    other = "nlm --no-location --vote point-wise"
    assert [row["setting"] for row in rows(tmp_path / "scores.csv")] == ["nlm"] * 8 + [other] * 8
    assert f"{other} minus nlm" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("words", [("--compare", "votes=3"), ("--compare", "location=perhaps"), ("--folds", 5)])
def test_bad_comparisons_are_refused(small_atlas, tmp_path, command, words):
    code, _, error = command("cross-validate", small_atlas, "-o", tmp_path, "--method", "nlm", *words)
    assert (code, str(words[1]) in error) == (1, True)


def test_a_duplicate_is_held_out_with_its_twin(small_atlas, tmp_path, monkeypatch):
    atlas, sizes, fit = shutil.copytree(small_atlas, tmp_path / "atlas"), [], cross_validation.fit_model
    shutil.copytree(atlas / "case0", atlas / "twin")
    monkeypatch.setattr(
        cross_validation, "fit_model", lambda cases, *more: sizes.append(len(cases)) or fit(cases, *more)
    )
    assert len(cross_validate(atlas, Settings("nlm")).scores) == 10
    assert sizes == [3, 4, 4, 4]
