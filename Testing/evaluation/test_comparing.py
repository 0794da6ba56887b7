import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ParotidSegLib import ParotidSegError, Side, __version__, evaluate, write_report
from ParotidSegLib.model import About
from Testing.synthetic import dicom
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.doses import dose_image, exact_mean_gy, write_rtdose
from Testing.synthetic.heads import head, volume_of, write_atlas
from Testing.synthetic.reports import files_holding, rows
from Testing.synthetic.volumes import label_map, like, voxels

LEFT, RIGHT = Side


@pytest.fixture(scope="module")
def heads():
    return {"case8": head(8), "case9": head(9)}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_atlas(tmp_path_factory.mktemp("cases"), [8, 9])


def shrunk(masks):
    return {side: like(ndimage.binary_erosion(voxels(one)).astype(np.uint8), one) for side, one in masks.items()}


def dice_of_shrunk(heads, names=("case8", "case9")):
    sizes = {
        (name, side.word): (int(voxels(shrunk(heads[name][1])[side]).sum()), int(voxels(heads[name][1][side]).sum()))
        for name in names
        for side in Side
    }
    return pytest.approx({key: 2 * part / (part + whole) for key, (part, whole) in sizes.items()})


def ramp_gy(points):
    return 30 + (points * [0.1, -0.1, 0.3]).sum(axis=1) + 0.001 * points[:, 0] ** 2


def test_contours_are_matched_by_name_in_any_layout(cases, heads, tmp_path):
    for name, (image, masks) in heads.items():
        masks = shrunk(masks)
        write_case("slicer", image, masks, tmp_path / "with CT", name.upper())
        write_case("rtstruct", image, masks, tmp_path / "dicom", name)
        write(label_map(masks, {LEFT: 7, RIGHT: 3}), tmp_path / "predictions" / f"{name}.nii.gz")
        for side, mask in masks.items():
            write(mask, tmp_path / "flat" / f"{name}_{side.structure_name}.mha")
    legend = {"channel_names": {"0": "CT"}, "labels": {"background": 0, "parotid_left": 7, "parotid_right": 3}}
    (tmp_path / "predictions" / "dataset.json").write_text(json.dumps(legend))
    write(heads["case9"][1][LEFT], tmp_path / "flat" / "case8_2_Parotid_L.mha")
    notes, folders = [], ["with CT", "dicom", "predictions", "flat"]
    found = evaluate(cases, contours=[tmp_path / name for name in folders], notify=notes.append)
    assert found.settings == folders
    assert [found.values(name) for name in folders] == [dice_of_shrunk(heads)] * 4
    assert (len(notes), "case8_2" in notes[0], found.folders["flat"].unmatched_files) == (1, True, 1)


def test_a_vendors_export_is_matched_by_series_and_one_patient_counts_once(heads, tmp_path):
    for number, (name, (image, masks)) in enumerate([*heads.items(), ("replan", head(10))]):
        series = dicom.write_series(image, tmp_path / "cases" / name, position=None, PatientID=f"A{number % 2}")
        for drawn, path in ((masks, f"cases/{name}/RS.dcm"), (shrunk(masks), f"vendor/Roe J/RS.{9 - number}.dcm")):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            rois = {side.structure_name: dicom.outlines(mask) for side, mask in drawn.items()}
            dicom.save(dicom.structure_set(series, rois), tmp_path / path)
    write_rtdose(tmp_path / "cases/replan/RD.dcm", series[0], ramp_gy, centre=(0, 0, -10), size=(91, 71))
    shutil.make_archive(tmp_path / "zipped" / "Roe J", "zip", tmp_path / "vendor")
    (tmp_path / "vendor" / "RS.cut.dcm").write_bytes((tmp_path / path).read_bytes()[:150])
    found = evaluate(tmp_path / "cases", contours=[tmp_path / "vendor", tmp_path / "zipped"], notify=lambda text: None)
    assert (found.values("zipped"), found.folders["vendor"].unmatched_files) == (found.values("vendor"), 1)
    assert {key: dice for key, dice in found.values("vendor").items() if key[0] != "replan"} == dice_of_shrunk(heads)
    assert found.patients == {"case8": 0, "case9": 1, "replan": 0}
    expected = {("replan", side.word): exact_mean_gy(mask, ramp_gy) for side, mask in masks.items()}
    assert found.values("vendor", "reference_dose_gy") == pytest.approx(expected, abs=0.05)
    write_report(found, tmp_path / "out")
    assert files_holding("Roe J", tmp_path / "out") == []


def test_what_a_folder_lacks_is_said_and_does_not_favour_it(cases, heads, tmp_path, command):
    write(label_map(shrunk(heads["case8"][1])), tmp_path / "reader" / "case8" / "labels.nrrd")
    for name, (_, masks) in heads.items():
        write(label_map(masks), tmp_path / "same" / f"{name}.seg.mha")
    words = "evaluate", cases, "--contours", tmp_path / "reader", "--contours", tmp_path / "same", "-o"
    code, text, notes = command(*words, tmp_path / "out")
    scores, page = rows(tmp_path / "out/scores.csv"), (tmp_path / "out/report.html").read_text(encoding="utf-8")
    dice = sum(float(row["dice"]) for row in scores[:2])
    assert (code, "missing from reader: case9" in notes) == (0, True)
    assert f"on the 2 glands that all have: reader {dice / 2:.3f}, same 1.000" in text
    gap = f"reader lacks 2 of the 4 glands. If those counted as 0, its mean Dice would be {dice / 4:.3f}"
    assert gap in text and gap in page and f"<td>{1 - dice / 2:+.3f}</td>" in page
    assert [(row["setting"], row["case"]) for row in scores if row["not_scored"]] == [("reader", "case9")] * 2
    assert ["voxel for voxel" in row["remark"] for row in scores[:6]] == [False] * 2 + [True] * 4
    assert command(*words, tmp_path / "judged", "--tolerance", "dice=0.1")[0] == 1


def test_wrong_contours_count_and_doubtful_ones_are_missing(cases, heads, tmp_path):
    masks, other = heads["case8"][1], heads["case9"]
    write(label_map({side.other: mask for side, mask in masks.items()}), tmp_path / "swapped/case8/labels.nrrd")
    write(label_map({LEFT: masks[LEFT]}), tmp_path / "empty/case8/labels.nrrd")
    write(masks[LEFT], tmp_path / "one-sided/case8/Parotid_L.nrrd")
    write(masks[RIGHT], tmp_path / "one-sided/case8/Node of Roe J.nrrd")
    write_case("pddca", *other, tmp_path / "other scan", "case8")
    write(label_map(masks), tmp_path / "damaged/case8/Roe J labels.nrrd").write_text("NRRD")
    for name in ("one", "two"):
        write(masks[RIGHT] if name == "one" else shrunk(masks)[RIGHT], tmp_path / f"twice/case8/{name}/Parotid_R.nrrd")
    write(masks[LEFT], tmp_path / "twice/case8/Parotid_L.nrrd")
    folders = sorted(tmp_path.iterdir())
    for folder in folders:
        write(label_map(other[1]), folder / "case9" / "labels.nrrd")
    found = evaluate(cases, contours=folders, notify=lambda text: None)
    bad = {(one.setting, one.side): one.failure or one.remark for one in found.scores if not one.measures["dice"]}
    expected = {("swapped", "left"): "sides swapped", ("swapped", "right"): "swapped", ("empty", "right"): "no gland"}
    assert bad.keys() == expected.keys() and all(words in bad[key] for key, words in expected.items())
    missing = {(one.setting, one.side): one.reason for one in found.missing}
    expected = {("one-sided", "right"): "no structure is named", ("twice", "right"): "choose with a line"}
    expected |= {("other scan", side.word): "not the case's" for side in Side}
    expected |= {("damaged", side.word): "cannot read" for side in Side}
    assert missing.keys() == expected.keys() and all(words in missing[key] for key, words in expected.items())
    write_report(found, tmp_path / "out")
    assert files_holding("Roe J", tmp_path / "out") == files_holding(str(tmp_path), tmp_path / "out") == []


def test_a_folder_that_matches_no_case_is_refused(cases, heads, tmp_path):
    write(label_map(heads["case8"][1]), tmp_path / "case80.nrrd")
    with pytest.raises(ParotidSegError, match="no usable contours for any case"):
        evaluate(cases, contours=tmp_path, notify=lambda text: None)


def test_models_and_a_batch_side_by_side_pass_or_fail(cases, tmp_path, command, builtin):
    assert command("batch", cases, "-o", tmp_path / "last", "--jobs", 1)[0] == 0
    shutil.copytree(tmp_path / "last/case9", tmp_path / "last/case8/other-scan-1")
    replace(builtin.with_cut(0.9), about=About("Ward <7>", "2026-03-31", "Strict")).save(tmp_path / "strict")
    words = "evaluate", cases, "--model", "builtin", "--model", tmp_path / "strict", "--contours", tmp_path / "last"
    code, text, _ = command(*words, "-o", tmp_path / "out", "--tolerance", "loss:dice=0", "--surface-mm", 4, "--events")
    result, scores = json.loads(text.splitlines()[-1])["result"], rows(tmp_path / "out/scores.csv")
    assert (code, result["passed"], list(result["mean_dice"])) == (0, True, ["built-in", "Ward <7>", "last"])
    assert result["mean_dice"]["last"] == result["mean_dice"]["built-in"] > result["mean_dice"]["Ward <7>"]
    assert {row["surface_tolerance_mm"] for row in scores} == {"4.0000"}
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    facts = "Ward &lt;7&gt; minus built-in", "2026-03-31", builtin.with_cut(0.9).identity, "Surface Dice at 4 mm"
    facts += f"4 glands automatic, from ParotidSeg {__version__}, model {builtin.identity}", "Pass: ", "Signature"
    assert [fact for fact in facts if fact not in page] == []

    shutil.rmtree(tmp_path / "last/case8")
    shutil.copytree(tmp_path / "last/case9", tmp_path / "last/case8")
    code, text, notes = command("evaluate", cases, "--contours", tmp_path / "last", "-o", tmp_path / "again")
    assert (code, "case8: the contours were made for another scan" in notes) == (0, True)


def test_our_own_result_is_no_reference_for_the_batch_that_it_came_from(cases, heads, tmp_path, command):
    own = tmp_path / "last" / "case8.nrrd"
    assert command("segment", cases / "case8", "-o", own)[0] == 0
    edited = volume_of(sitk.ReadImage(own))
    edited.array[np.flatnonzero((edited.array == LEFT).any(axis=(1, 2)))[0]] &= ~np.uint8(LEFT)
    write(edited.to_image(), tmp_path / "edited/case8/labels.nrrd")
    write(heads["case8"][0], tmp_path / "edited/case8/img.nrrd")
    found = evaluate(tmp_path / "edited", contours=own.parent, notify=lambda text: None)
    assert (found.values("last", "slices_to_edit"), found.unscored[0].side) == ({("case8", "left"): 1}, "right")
    assert evaluate(tmp_path / "edited", contours=own.parent, reviewed=True).values("last")["case8", "right"] == 1
    shutil.copyfile(own, tmp_path / "edited/case8/labels.nrrd")
    page = write_report(evaluate(tmp_path / "edited", contours=own.parent, reviewed=True), tmp_path / "out")
    assert "2 of the 2 references are marked as drawn by a program" in page.read_text(encoding="utf-8")


def test_a_batch_is_matched_by_series_where_it_has_another_name_for_the_case(tmp_path, command):
    write_case("rtstruct", *head(8), tmp_path / "cases", "p1")
    dicom.write_series(head(9)[0], tmp_path / "cases" / "p1" / "replan", position=None)
    assert command("batch", tmp_path / "cases", "-o", tmp_path / "last", "--jobs", 1)[0] == 0
    found = evaluate(tmp_path / "cases", contours=tmp_path / "last", notify=lambda text: None)
    assert not (tmp_path / "last" / "p1").exists()
    assert (found.mean("last") > 0.8, found.missing, found.folders["last"].unmatched_files) == (True, [], 1)


def test_a_side_that_a_batch_was_not_asked_for_is_no_failure(cases, tmp_path, command):
    assert command("batch", cases, "-o", tmp_path, "--jobs", 1, "--side", "left", "--format", "seg.nrrd")[0] == 0
    found = evaluate(cases, contours=tmp_path, notify=lambda text: None)
    assert ([one.side for one in found.scores], [one.side for one in found.missing]) == (["left"] * 2, ["right"] * 2)


def test_mean_doses_are_compared_and_a_case_without_one_is_no_pass(cases, heads, tmp_path, command):
    for name, (image, masks) in heads.items():
        write(label_map(shrunk(masks)), tmp_path / "vendor" / f"{name}.nrrd")
        write(dose_image(image, ramp_gy), tmp_path / "doses" / f"{name}.nrrd")
    words = "evaluate", cases, "--contours", tmp_path / "vendor", "--doses", tmp_path / "doses", "--overwrite"
    words += "--tolerance", "abs_dose_error_gy=2", "-o", tmp_path / "out"
    assert command(*words)[0] == 0
    for row in rows(tmp_path / "out/scores.csv"):
        masks, side = heads[row["case"]][1], Side[row["side"].upper()]
        ours, theirs = (exact_mean_gy(one[side], ramp_gy) for one in (shrunk(masks), masks))
        found = [float(row[name]) for name in ("mean_dose_gy", "reference_dose_gy", "dose_error_gy")]
        assert found == pytest.approx([ours, theirs, ours - theirs], abs=1e-3)
    assert "Bland-Altman plot of mean dose" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    write(dose_image(image, ramp_gy)[:, :, :20], tmp_path / "doses/case9.nrrd")
    code, text, notes = command(*words)
    assert (code, "no value for 2 of 4 glands" in text, "outside the dose grid" in notes) == (1, True, True)


@pytest.mark.parametrize(("damaged", "shown"), [("case9/img.nrrd", "case9"), ("Roe J.zip", "item-1")])
def test_what_cannot_be_read_is_listed_and_is_no_pass(damaged, shown, cases, heads, tmp_path, command):
    for name, (_, masks) in heads.items():
        write(label_map(shrunk(masks)), tmp_path / "vendor" / f"{name}.nrrd")
    (shutil.copytree(cases, tmp_path / "cases") / damaged).write_bytes(b"PK\3\4")
    words = "--contours", tmp_path / "vendor", "--tolerance", "dice=0.1", "-o", tmp_path / "out"
    code, text, _ = command("evaluate", tmp_path / "cases", *words)
    assert (code, "could not be read must be 0; found: 1" in text) == (1, True)
    assert shown in (tmp_path / "out/report.html").read_text(encoding="utf-8").partition("<h2>Left out")[2]
    assert files_holding("Roe J", tmp_path / "out") == []


def test_another_scans_contours_and_the_cases_own_are_not_scored(cases, heads, tmp_path):
    write(label_map(heads["case8"][1]), tmp_path / "case8_week3_labels.nrrd")
    write(label_map(heads["case9"][1]), tmp_path / "case9_parotid_labels.nrrd")
    found = evaluate(cases, contours=tmp_path, notify=lambda text: None)
    assert ({one.case for one in found.scores}, found.folders[tmp_path.name].unmatched_files) == ({"case9"}, 1)
    for own in (cases, cases / "case8" / ".."):
        with pytest.raises(ParotidSegError, match="the cases' own files"):
            evaluate(cases, contours=own)


def test_contours_that_match_and_cannot_be_used_are_not_blamed_on_their_names(cases, heads, tmp_path):
    write(label_map(heads["case8"][1], {LEFT: 7, RIGHT: 8}), tmp_path / "case8.nrrd")
    with pytest.raises(ParotidSegError, match=r"for any case of .*; in case8, "):
        evaluate(cases, contours=tmp_path, notify=lambda text: None)


def test_a_renamed_case_goes_by_its_folders_name_which_no_report_shows(heads, tmp_path):
    image, masks = heads["case8"]
    series = dicom.write_series(image, tmp_path / "cases/Jones_Mary", position=None, PatientName="Jones^Mary")
    rois = {side.structure_name: dicom.outlines(mask) for side, mask in masks.items()}
    dicom.save(dicom.structure_set(series, rois), tmp_path / "cases/Jones_Mary/RS.dcm")
    write(dose_image(image, ramp_gy), tmp_path / "doses/Jones_Mary/total.nrrd")
    write(shrunk(masks)[LEFT], tmp_path / "flat/Jones_Mary_Parotid_L.nrrd")
    for name in ("Parotid_L", "Parotid_R", "again/Parotid_R"):
        write(
            (masks if "again" in name else shrunk(masks))[LEFT if "_L" in name else RIGHT],
            tmp_path / f"deep/Jones_Mary/{name}.nrrd",
        )
    folders = [tmp_path / "flat", tmp_path / "deep"]
    found = evaluate(tmp_path / "cases", contours=folders, doses=tmp_path / "doses", notify=lambda text: None)
    assert [(one.side, "dose_error_gy" in one.measures) for one in found.scores] == [("left", True)] * 2
    write_report(found, tmp_path / "out")
    assert files_holding("Jones", tmp_path / "out") == []
