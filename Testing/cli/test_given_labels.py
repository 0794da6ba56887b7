"""Labels that enter by `export` or `add-case`, or as references, meet the check that training applies."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib import Side, check_atlas, read_scan, segment, write_labels
from ParotidSegLib.atlas.checks import read_references
from ParotidSegLib.atlas.reading import find_cases
from Testing.synthetic.atlas import segmentation, write
from Testing.synthetic.dicom import outlines, save, structure_set, write_series
from Testing.synthetic.heads import head
from Testing.synthetic.volumes import label_map, like, voxels

LEFT, RIGHT = Side
FAULTS = {
    "sides swapped": lambda left, right: (right, left),
    "both glands are one structure": lambda left, right: (0 * left, left | right),
    "off the anatomy": lambda left, right: (np.roll(left, -12, 1), right),
}


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    image, masks = head(3)
    folder = tmp_path_factory.mktemp("patient")
    return folder, write_series(image, folder), masks


@pytest.fixture
def enter(patient, tmp_path, command):
    """Runs either command, and returns the exit code, the result or else the error, and the notes."""

    def enter(door, labels, *options):
        export = labels, "--scan", patient[0], "-o", tmp_path / "out" / "a.seg.nrrd"
        add_case = patient[0], labels, "--atlas", tmp_path / "out"
        code, out, _ = command(door, *(export if door == "export" else add_case), *options, "--events")
        events = [json.loads(line) for line in out.splitlines()]
        assert (tmp_path / "out").exists() == (code == 0)
        return code, events[-1].get("result") or events[-1]["error"], [e["note"] for e in events if "note" in e]

    return enter


@pytest.mark.parametrize(("door", "form"), [("export", "a.seg.nrrd"), ("add-case", "RS.dcm")])
@pytest.mark.parametrize("fault", FAULTS)
def test_labels_that_cannot_be_right_are_refused_by_name(patient, enter, tmp_path, door, form, fault):
    _, series, masks = patient
    arrays = FAULTS[fault](*map(voxels, masks.values()))
    named = {side.structure_name: like(array, masks[side]) for side, array in zip(Side, arrays, strict=True)}
    if form == "RS.dcm":
        save(structure_set(series, {name: outlines(mask) for name, mask in named.items()}), tmp_path / form)
    else:
        write(segmentation(named), tmp_path / form)
    code, error, _ = enter(door, tmp_path / form, "--reviewed")
    assert (code, fault in error) == (1, True), error


def test_a_reference_that_cannot_be_right_is_not_scored_against(patient, tmp_path):
    folder, _, masks = patient
    write(masks[RIGHT], shutil.copytree(folder, tmp_path / "p1") / "Parotid_L.nrrd")
    write(masks[RIGHT], tmp_path / "p1" / "Parotid_R.nrrd")
    case = read_references(*find_cases(tmp_path))
    assert (list(case.glands), "sides swapped" in case.problems[0]) == ([RIGHT], True)


@pytest.mark.parametrize(("door", "name"), [("export", "Parotid_L~"), ("add-case", "Lt parotid final")])
def test_a_gland_whose_name_does_not_match_is_reported(patient, enter, tmp_path, door, name):
    path = write(segmentation({name: patient[2][LEFT], "Parotid_R": patient[2][RIGHT]}), tmp_path / "a.seg.nrrd")
    code, values, (note,) = enter(door, path)
    assert (code, values["origins"], values["left_out"]) == (0, {"right": "manual"}, ["left"])
    assert "left gland is left out" in note and name in note


def test_a_result_is_added_only_as_far_as_it_was_edited_or_reviewed(patient, builtin, enter, tmp_path):
    path, scan = tmp_path / "a.nii.gz", read_scan(patient[0])
    labels = sitk.Image(segment(scan, builtin).labels)
    write_labels(path, labels, scan)
    code, error, _ = enter("add-case", path)
    assert (code, "--reviewed" in error) == (1, True)
    assert enter("add-case", path, "--reviewed")[1]["origins"] == {"left": "automatic", "right": "automatic"}
    (case,) = check_atlas(tmp_path / "out")
    assert (case.left, case.right, case.problems) == ("Parotid_L", "Parotid_R", [])

    labels[np.argwhere(voxels(labels) == LEFT)[0, ::-1].tolist()] = 0
    write_labels(path, labels, scan)
    _, values, notes = enter("add-case", path, "--overwrite")
    assert (values["origins"], "right gland is left out" in notes[0]) == ({"left": "corrected"}, True)
    assert enter("export", path)[1]["origins"] == {"left": "corrected", "right": "automatic"}


def test_a_results_mark_does_not_excuse_it_once_it_is_moved_or_its_sides_are_exchanged(
    patient, builtin, enter, tmp_path
):
    scan = read_scan(patient[0])
    labels = segment(scan, builtin).labels
    for name in ("RS.dcm", "a.seg.nrrd"):
        write_labels(tmp_path / name, labels, scan)
        assert "sides swapped" in enter("export", tmp_path / name, "--left", "Parotid_R", "--right", "Parotid_L")[1]
    renamed = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    for number, side in enumerate(Side):
        renamed.SetMetaData(f"Segment{number}_Name", side.other.structure_name)
    assert "sides swapped" in enter("export", write(renamed, tmp_path / "b.seg.nrrd"))[1]
    labels.SetOrigin(np.add(labels.GetOrigin(), (0, -42, 0)))
    assert "off the anatomy" in enter("export", write(labels, tmp_path / "moved.nrrd"))[1]


def test_a_remnant_is_exported_once_it_is_said_to_be_meant(patient, enter, tmp_path):
    array = voxels(patient[2][LEFT])
    points = np.argwhere(array)
    array[tuple(points[np.linalg.norm(points - points.mean(axis=0), axis=1) > 2].T)] = 0
    path = write(like(array, patient[2][LEFT]), tmp_path / "Parotid_L.nrrd")
    assert "implausible volume" in enter("export", path)[1]
    assert "implausible volume" in enter("add-case", path, "--reviewed")[1]
    assert enter("export", path, "--reviewed")[0] == 0


def test_far_stray_islands_are_reported_and_near_ones_are_not(patient, tmp_path, command):
    folder, _, masks = patient
    array = voxels(label_map(masks))
    for side, slices_away in {LEFT: 12, RIGHT: 2}.items():
        z, y, x = np.argwhere(array == side)[-1]
        array[z + slices_away, y, x + 2] = side
    write(like(array, masks[LEFT]), shutil.copytree(folder, tmp_path / "p1") / "labels.nrrd")
    (tmp_path / "p2.zip").write_bytes(b"PK")
    found = json.loads(command("check-atlas", tmp_path, "--json")[1])
    assert [problem[:31] for problem in found["cases"][0]["problems"]] == ["stray islands of the left gland"]
    assert ["p2.zip" in line for line in found["passed_over"]] == [True]


def test_no_command_replaces_a_clinical_structure_set(patient, tmp_path, command):
    folder, series, masks = patient
    clinical = save(structure_set(series, {"Parotid_L": outlines(masks[LEFT])}), tmp_path / "RS.dcm")
    before, labels = clinical.read_bytes(), write(label_map(masks), tmp_path / "labels.nrrd")
    for words in (
        ("export", labels, "--scan", folder, "-o", clinical),
        ("segment", folder, "-o", tmp_path / "a.nrrd", "--preview", clinical),
    ):
        assert "never replaced" in command(*words, "--overwrite")[2]
    assert clinical.read_bytes() == before


def test_overwriting_ones_own_results_leaves_no_copies_and_a_clinicians_labels_are_kept(patient, tmp_path, command):
    out = write(label_map(patient[2]), tmp_path / "a.nrrd")
    before = out.read_bytes()
    words = "-o", out, "--probability", tmp_path / "p.nii.gz", "--preview", tmp_path / "p.png", "--overwrite"
    notes = [command("segment", patient[0], *words)[2] for _ in range(2)]
    assert ["kept as a.nrrd.1.bak" in note for note in notes] == [True, False]
    assert [path.read_bytes() for path in tmp_path.glob("*.bak")] == [before]


@pytest.mark.parametrize("swapped", [False, True])
def test_glands_drawn_where_no_head_is_found_need_a_review_and_their_own_sides(patient, tmp_path, command, swapped):
    masks = dict(zip(Side, list(patient[2].values())[:: -1 if swapped else 1], strict=True))
    hu = voxels(head(3)[0])
    write(like(np.where(hu > -400, 20 + hu % 7, hu), masks[LEFT]), tmp_path / "featureless.nrrd")
    write(label_map(masks), tmp_path / "labels.nrrd")
    words = "export", tmp_path / "labels.nrrd", "--scan", tmp_path / "featureless.nrrd", "-o", tmp_path / "out.nrrd"
    code, _, error = command(*words)
    assert (code, ("sides swapped" if swapped else "no head was found") in error) == (1, True), error
    assert command(*words, "--reviewed")[0] == swapped
