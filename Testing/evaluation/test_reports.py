import re
import shutil

import pytest
import SimpleITK as sitk

from ParotidSegLib import Settings, Side, cross_validate, evaluate, segment, write_report
from ParotidSegLib.evaluation import cross_validation
from ParotidSegLib.evaluation.metrics import agreement
from ParotidSegLib.evaluation.scoring import Evaluation, Score
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import PATIENT_NAME
from Testing.synthetic.heads import head, volume_of, write_atlas
from Testing.synthetic.reports import files_holding, rows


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
    assert [(row["case"], bool(row["failure"]), bool(row["not_scored"])) for row in scores[::2]] == [
        ("'=1+1&amp;", True, False),
        ("case8", False, False),
        ("broken", False, True),
    ]
    assert f"mean Dice {sum(float(row['dice']) for row in scores[2:4]) / 4:.3f} on 4 glands" in out
    assert "=1+1&amp;amp;" in page
    assert PATIENT_NAME.split("^")[0] not in page
    assert {source[:11] for source in re.findall('(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert "exists" in command("evaluate", folder, "-o", tmp_path / "out")[2]


def test_what_has_no_usable_reference_is_listed_apart_and_stays_out_of_the_means(tmp_path, command, builtin):
    folder, (image, masks) = write_atlas(tmp_path / "cases", [8]), head(9)
    write_case("pddca", image, {side.other: mask for side, mask in masks.items()}, folder, "swapped")
    write_case("slicer", image, {Side.RIGHT: masks[Side.RIGHT]}, folder, "one-sided")
    for name in ("other organs", "own", "stripped"):
        write(image, folder / name / "Roe 7654321.nrrd")
    write(masks[Side.LEFT], folder / "other organs" / "structures" / "Cord of Roe.nrrd")
    assert command("segment", folder / "own", "-o", folder / "own" / "Roe.seg.nrrd")[0] == 0
    write(volume_of(segment(image, builtin).labels).to_image(), folder / "stripped" / "labels.nrrd")
    code, text, notes = command("evaluate", folder, "-o", tmp_path / "out")
    found = rows(tmp_path / "out" / "scores.csv")
    apart = {(row["case"], row["side"]): row["not_scored"] for row in found if not row["dice"]}
    expected = {
        ("one-sided", "left"): "no contour",
        ("other organs", ""): "no parotid gland",
        ("own", ""): "unedited",
        ("stripped", "left"): "voxel for voxel",
        ("stripped", "right"): "voxel for voxel",
        ("swapped", ""): "swapped",
    }
    assert (code, apart.keys(), notes.count("not scored")) == (0, expected.keys(), 6)
    assert all(words in apart[key] for key, words in expected.items())
    assert f"mean Dice {sum(float(row['dice']) for row in found[:3]) / 3:.3f} on 3 glands" in text
    assert [text for text in ("7654321", "of Roe", "Roe.") if files_holding(text, tmp_path / "out")] == []
    assert sorted(files_holding("swapped", tmp_path / "out")) == ["report.html", "scores.csv"]
    assert "on 7 glands" in command("evaluate", folder, "-o", tmp_path / "reviewed", "--reviewed")[1]


def test_scores_are_those_of_the_whole_label_maps(tmp_path, builtin):
    image, masks = head(8)
    write_case("pddca", *(sitk.DICOMOrient(image, "SAR"), masks), tmp_path, "turned")
    labels = volume_of(segment(image, builtin).labels)
    for score, (side, mask) in zip(evaluate(tmp_path, builtin).scores, masks.items(), strict=True):
        expected = agreement(labels.array == side, volume_of(mask).array > 0, labels.grid.spacing_mm)
        assert {name: score.measures[name] for name in expected} == pytest.approx(expected)


def test_a_folder_without_any_reference_is_refused(tmp_path, command):
    write(head(0)[0], tmp_path / "cases" / "p1" / "ct.nrrd")
    code, _, error = command("evaluate", tmp_path / "cases", "-o", tmp_path / "out")
    assert (code, "no usable reference" in error, (tmp_path / "out").exists()) == (1, True, False)


def test_scores_that_a_user_wrote_in_outlast_overwrite(tmp_path):
    notes, evaluations = [], [Evaluation([Score("nlm", "p1", "left", {"dice": dice})]) for dice in (0.7, 0.8, 0.9)]
    for evaluation in evaluations[:2]:
        write_report(evaluation, tmp_path, overwrite=True, notify=notes.append)
    theirs = ((tmp_path / "scores.csv").read_text() + "checked").encode("utf-16")
    (tmp_path / "scores.csv").write_bytes(theirs)
    write_report(evaluations[2], tmp_path, overwrite=True, notify=notes.append)
    assert [path.read_bytes() for path in tmp_path.glob("*-earlier-*")] == [theirs]
    assert (len(notes), rows(tmp_path / "scores.csv")[0]["dice"]) == (1, "0.9000")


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


def test_more_folds_than_patients_are_refused(small_atlas, tmp_path, command):
    code, _, error = command("cross-validate", small_atlas, "-o", tmp_path, "--method", "nlm", "--folds", 5)
    assert (code, "(4), not 5" in error) == (1, True)


def test_a_duplicate_is_held_out_with_its_twin(small_atlas, tmp_path, monkeypatch):
    atlas, sizes, fit = shutil.copytree(small_atlas, tmp_path / "atlas"), [], cross_validation.fit_model
    shutil.copytree(atlas / "case0", atlas / "twin")
    monkeypatch.setattr(
        cross_validation, "fit_model", lambda cases, *more: sizes.append(len(cases)) or fit(cases, *more)
    )
    assert len(cross_validate(atlas, Settings("nlm")).scores) == 10
    assert sizes == [3, 4, 4, 4]


def test_a_page_that_a_user_wrote_in_outlasts_overwrite(tmp_path):
    notes, evaluations = [], [Evaluation([Score("nlm", "p1", "left", {"dice": dice})]) for dice in (0.7, 0.8)]
    page = write_report(evaluations[0], tmp_path)
    page.write_bytes(theirs := page.read_bytes().replace(b"<h1>", b"<h1>Signed: "))
    write_report(evaluations[1], tmp_path, overwrite=True, notify=notes.append)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*-earlier-*")} == {"report-earlier-1.html": theirs}
    assert (len(notes), b"Signed" in page.read_bytes()) == (1, False)


def test_a_cross_validation_lists_a_file_that_cannot_be_read(small_atlas, tmp_path):
    (shutil.copytree(small_atlas, tmp_path / "atlas") / "more.zip").write_bytes(b"PK\3\4")
    found = cross_validate(tmp_path / "atlas", Settings("nlm"), folds=2, notify=lambda _: None)
    assert [one.case for one in found.unscored if one.is_unreadable] == ["item-1"]
