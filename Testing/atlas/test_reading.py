import json
import pickle

import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import FORMS, segmentation, write, write_case
from Testing.synthetic.volumes import geometry, label_map, like, phantom, voxels, whole_masks

LEFT, RIGHT = Side


def only_case(atlas, names=None):
    (case,) = find_cases(atlas, names)
    return read_case(case)


def assert_masks(case, masks):
    assert set(case.glands) == set(case.structures) == set(masks)
    for side, mask in masks.items():
        assert whole_masks(case)[side].GetPixelID() == sitk.sitkUInt8
        assert geometry(whole_masks(case)[side]) == geometry(case.scan.image)
        assert np.array_equal(voxels(whole_masks(case)[side]), voxels(mask))


@pytest.fixture
def folder(ct, tmp_path):
    """A case that has its CT and no contours yet."""
    return write(ct, tmp_path / "p1" / "img.nrrd").parent


@pytest.mark.parametrize("sides", [(LEFT, RIGHT), (LEFT,), (RIGHT,)])
def test_every_form_mixed_in_one_folder(masks, tmp_path, sides, highdicom_if):
    highdicom_if()
    masks = {side: masks[side] for side in sides}
    names = [f"p{'_1' * number}" for number in range(len(FORMS))]  # Each name starts with all those before it.
    for number, form in enumerate(FORMS):
        write_case(form, phantom(number)[0], masks, tmp_path, names[number])
    cases = pickle.loads(pickle.dumps(find_cases(tmp_path)))
    assert [case.name for case in cases] == names
    assert sorted(file for case in cases for file in case.files) == sorted(
        p for p in tmp_path.rglob("*") if p.is_file()
    )
    for number, case in enumerate(map(read_case, cases)):
        assert np.array_equal(voxels(case.scan.image), voxels(phantom(number)[0]))
        assert_masks(case, masks)
        assert len(case.problems) == (FORMS[number] == "nnunet" and len(sides) == 1)  # Its legend lists both.


@pytest.mark.parametrize("form", [form for form in FORMS if form != "nnunet"])
def test_a_case_is_an_atlas_of_one_and_may_be_linked(ct, masks, tmp_path, form, highdicom_if):
    highdicom_if(form == "dicom-seg")
    write_case(form, ct, masks, tmp_path / "store", "p1")
    case_folder = tmp_path / "store" / ("" if form.startswith("flat") else "p1")
    assert_masks(only_case(case_folder), masks)
    (tmp_path / "atlas").mkdir()
    (tmp_path / "atlas" / "linked").symlink_to(case_folder)
    (case_folder / "loop").symlink_to(tmp_path / "atlas")
    assert_masks(only_case(tmp_path / "atlas"), masks)


def test_a_missing_or_empty_atlas_is_refused(tmp_path):
    (tmp_path / "README.txt").touch()
    (tmp_path / "later").mkdir()
    with pytest.raises(ParotidSegError, match="no cases"):
        find_cases(tmp_path)
    with pytest.raises(ParotidSegError, match="not a folder"):
        find_cases(tmp_path / "missing")


def test_a_real_monaco_export(data):
    case = only_case(data / "monaco")
    assert case.structures == {LEFT: "PAROTID_LT"}
    assert voxels(whole_masks(case)[LEFT]).sum(axis=(1, 2)).tolist() == [323, 323, 327, 335, 358]


def test_masks_of_255_or_fractions_on_other_grids(folder, masks):
    write(sitk.DICOMOrient(masks[LEFT][20:, 5:30, 2:] * 255, "SAR"), folder / "Lt Parotid.nii.gz")
    write(sitk.Expand(sitk.Cast(masks[RIGHT], sitk.sitkFloat32) * 0.7 + 0.1, [3, 3, 3], 1), folder / "R_parotid.mha")
    case = only_case(folder.parent)
    assert_masks(case, masks)
    assert case.structures == {LEFT: "Lt Parotid", RIGHT: "R_parotid"}


def test_a_mask_file_with_several_values_is_refused(folder, labels):
    write(labels, folder / "Parotid_L.nrrd")
    with pytest.raises(ParotidSegError, match=r"Parotid_L\.nrrd.*several values"):
        only_case(folder.parent)


def test_an_empty_gland_is_unknown_and_a_helper_does_not_stand_in(folder, masks):
    write(masks[LEFT] * 0, folder / "Parotid_L.nrrd")
    write(masks[LEFT], folder / "Parotid_L-PTV.nrrd")
    write(masks[RIGHT], folder / "Parotid_R.nrrd")
    case = only_case(folder.parent)
    assert_masks(case, {RIGHT: masks[RIGHT]})
    assert case.problems == ("the left gland “Parotid_L” is empty or lies outside the scan",)


def test_two_candidates_wait_for_the_users_choice(folder, masks):
    write(masks[LEFT], folder / "Parotid_L.nrrd")
    write(sitk.BinaryErode(masks[LEFT]), folder / "left parotid.nrrd")
    case = only_case(folder.parent)
    assert case.glands == {}
    assert "“left = Parotid_L” in structure-names.txt" in case.problems[0]
    (folder / "structure-names.txt").write_text("left = Parotid_L")
    assert_masks(only_case(folder.parent), {LEFT: masks[LEFT]})


def test_names_of_a_case_come_before_the_callers_and_those_before_the_atlass(folder, masks):
    for name in ("Drüse A", "B", "C", "Parotid_R"):
        write(masks[LEFT], folder / f"{name}.nrrd")
    text = "\ufeff# ours\r\n\r\nLeft: “drüse a” \r\nright = None\r\n"
    (folder.parent / "structure-names.txt").write_bytes(text.encode())
    assert only_case(folder.parent).structures == {LEFT: "Drüse A"}
    assert only_case(folder.parent, {LEFT: "B"}).structures == {LEFT: "B"}
    assert "no structure is called “X”" in only_case(folder.parent, {RIGHT: "X"}).problems[0]
    (folder / "structure-names.txt").write_text("left=C")
    assert only_case(folder.parent, {LEFT: "B"}).structures == {LEFT: "C"}


@pytest.mark.parametrize(
    ("content", "fault"),
    [(b"links = A", "line 1"), (b"left = A\nleft = B", "line 2"), (b"left =", "line 1"), (b"reviewed = ?", "line 1")],
)
def test_a_names_file_that_is_not_understood_is_refused(folder, content, fault):
    (folder / "structure-names.txt").write_bytes(content)
    with pytest.raises(ParotidSegError, match=f"structure-names.txt.*{fault}"):
        find_cases(folder.parent)


def test_other_label_values_are_not_guessed_but_can_be_named(folder, masks):
    write(label_map(masks, {LEFT: 7, RIGHT: 1}), folder / "labels.nrrd")
    case = only_case(folder.parent)
    assert case.glands == {}
    assert "“labels:1”, “labels:7”" in case.problems[0]
    assert_masks(only_case(folder.parent, {LEFT: "7", RIGHT: "labels:1"}), masks)


@pytest.mark.parametrize("name", ["Brainstem.nrrd", "mask.nrrd", "Parotids.nrrd", "Parotid_R-PTV_label.nrrd"])
def test_a_mask_of_something_else_is_not_label_1(folder, masks, name):
    write(masks[RIGHT], folder / name)
    assert only_case(folder.parent).glands == {}


def test_contours_whose_scan_is_missing_do_not_pass_to_another(ct, masks, labels, tmp_path):
    write(ct, tmp_path / "p.nrrd")
    write(labels, tmp_path / "p_2_labels.nrrd")
    write(segmentation({"Parotid_L": masks[LEFT]}), tmp_path / "p_b.seg.nrrd")
    assert find_cases(tmp_path)[0].files == (tmp_path / "p.nrrd",)


@pytest.mark.parametrize("name", ["labels.nrrd", "dr-lee.nii.gz"])
def test_a_named_gland_and_a_label_map_that_differ_are_a_conflict(folder, masks, labels, name):
    write(labels, folder / name)
    write(masks[LEFT], folder / "Parotid_L.nrrd")
    write(sitk.BinaryErode(masks[RIGHT]), folder / "Parotid_R.nrrd")
    case = only_case(folder.parent)
    assert_masks(case, {LEFT: masks[LEFT]})
    assert "2 structures may be the right gland" in case.problems[0]
    assert_masks(only_case(folder.parent, {RIGHT: "2"}), masks)


def test_segments_are_found_by_name_or_terminology(folder, masks):
    segments = {"Parotid_L-PTV": sitk.BinaryErode(masks[LEFT]), "Segment_2": masks[LEFT], "Rt parotid": masks[RIGHT]}
    write(segmentation(segments, {"Parotid_L-PTV": LEFT, "Segment_2": LEFT}), folder / "Segmentation.seg.nrrd")
    case = only_case(folder.parent)
    assert_masks(case, masks)
    assert case.structures == {LEFT: "Segment_2", RIGHT: "Rt parotid"}


def test_a_segmentation_saved_empty_as_one_voxel(folder):
    empty = sitk.Image(1, 1, 1, sitk.sitkUInt8)
    for key, value in {"Name": "Parotid_L", "Layer": "0", "LabelValue": "1"}.items():
        empty.SetMetaData(f"Segment0_{key}", value)
    write(empty, folder / "Segmentation.seg.nrrd")
    case = only_case(folder.parent)
    assert case.glands == {}
    assert "empty" in case.problems[0]


@pytest.mark.parametrize(
    "description",
    [
        {
            "modality": {"0": "MR", "1": "CT"},
            "labels": {"0": "background", "1": "Parotid_R", "2": "Parotid_L", "3": "X"},
        },
        {"channel_names": {"0": "PET", "1": "ct"}, "labels": {"background": 0, "Parotid_R": [1, 3], "Parotid_L": "2"}},
    ],
)
def test_nnunet_descriptions_give_the_channel_and_the_values(ct, masks, tmp_path, description):
    dataset = tmp_path / "Dataset001"
    write(like(voxels(ct) * 0, ct), dataset / "imagesTr" / "hn_2024_0000.nii.gz")
    write(ct, dataset / "imagesTr" / "hn_2024_0001.nii.gz")
    write(ct, dataset / "imagesTs" / "hn_2025_0001.nii.gz")
    write(label_map(masks, {LEFT: 2, RIGHT: 1}), dataset / "labelsTr" / "hn_2024.nii.gz")
    (dataset / "dataset.json").write_text(json.dumps(description))
    assert_masks(only_case(tmp_path), masks)
    (dataset / "dataset.json").write_text(json.dumps(description | {"labels": {"Parotid_L": float("inf")}}))
    with pytest.raises(ParotidSegError, match=r"dataset\.json needs an entry"):
        only_case(dataset)
    (dataset / "dataset.json").write_text('{"labels": ')
    with pytest.raises(ParotidSegError, match=r"dataset\.json, line 1"):
        only_case(dataset)
