"""What an atlas folder holds is used, or listed with the reason."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from ParotidSegLib.atlas import nnunet
from ParotidSegLib.atlas.folder import find_cases, list_atlas
from ParotidSegLib.atlas.reading import read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io import file_roles
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import label_map, like, phantom, voxels

LEFT, RIGHT = Side
USUAL = {"channel_names": {"0": "CT"}, "labels": {"background": 0, "Parotid_L": 1, "Parotid_R": 2}}


@pytest.fixture
def atlas(ct, masks, tmp_path):
    write_case("pddca", ct, masks, tmp_path, "p1")
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "name", ["STRUCTURE-NAMES.TXT", "structure-names.txt.txt", "p1/Structure_names", "p1/structure names.txt"]
)
def test_a_names_file_as_notepad_saves_it_is_used(atlas, name, encoding):
    (atlas / "p1/structures/Parotid_L.nrrd").rename(atlas / "p1" / unicodedata.normalize("NFD", "Drüse é.nrrd"))
    (atlas / name).write_bytes("left = drüse é\r\nright = none\r\n".encode(encoding))
    listing = list_atlas(atlas)
    case = read_case(*listing.cases)
    assert (list(case.glands), case.problems, listing.passed_over) == ([LEFT], (), [])


@pytest.mark.parametrize(
    "name",
    ["structure-names.rtf", "p1/structure-names.docx", "p1/structures/structure-names.txt", "p1/strucure-names.txt",
     "structure-names (1).txt"],
)  # fmt: skip
def test_a_near_miss_that_cannot_be_used_is_listed(atlas, name):
    (atlas / name).write_text("right = none")
    (line,) = list_atlas(atlas).passed_over
    assert line.startswith(f"passed over {Path(name)}: only a plain text file named structure-names.txt")


def test_whatever_belongs_to_no_case_is_listed(atlas, masks):
    write(masks[LEFT], atlas / "p2_Parotid_L.nrrd")
    write(masks[LEFT], atlas / "masks" / "p3.nrrd")
    (atlas / "later").mkdir()
    for name in ("p4.zip", "p1/Parotid_R.stl", "p1/notes.txt"):
        (atlas / name).write_bytes(b"PK")
    listing = list_atlas(atlas)
    assert [case.name for case in listing.cases] == ["p1"]
    listed = {Path(line.split()[2].rstrip(":")).as_posix() for line in listing.passed_over}
    assert listed == {"p2_Parotid_L.nrrd", "masks", "later", "p4.zip", "p1/Parotid_R.stl"}


def test_a_scan_is_not_taken_for_contours_by_its_name(masks, labels, tmp_path):
    scans = ["HN01.nrrd", "HN01_mask.nrrd", "HN01_left_parotid.nii.gz", "right parotid/a.nrrd", "labels/img.mha"]
    for number, name in enumerate(scans):
        write(phantom(number)[0], tmp_path / name)
    write(like(voxels(labels).astype(np.float32), labels), tmp_path / "HN01_labels.nii.gz")
    write(masks[LEFT], tmp_path / "HN01_mask_Parotid_L.nrrd")
    cases = {case.name: [path.name for path in case.files[1:]] for case in find_cases(tmp_path)}
    companions = {"HN01": ["HN01_labels.nii.gz"], "HN01_mask": ["HN01_mask_Parotid_L.nrrd"]}
    assert cases == companions | {"HN01_left_parotid": [], "right parotid": [], "labels": []}


def test_a_label_map_of_any_name_is_found_beside_a_dose_and_a_copy_of_the_ct(ct, labels, tmp_path):
    write_series(ct, tmp_path / "p1")
    for name, image in {"converted.nii.gz": ct, "dose.nrrd": labels * 30, "dr-lee.nrrd": labels}.items():
        write(image, tmp_path / "p1" / name)
    assert read_case(*find_cases(tmp_path)).structures == {LEFT: "dr-lee:1", RIGHT: "dr-lee:2"}


def test_listing_takes_work_in_proportion_to_the_files(monkeypatch):
    calls = []
    for module in (file_roles, nnunet):
        monkeypatch.setattr(module, "stem", lambda path: calls.append(path) or path.stem)
    monkeypatch.setattr(file_roles, "holds_labels", lambda path: True)

    def work(count):
        calls.clear()
        scans, labels = ([Path(f"p{n}{end}.nrrd") for n in range(count)] for end in ("_0000", "_labels"))
        assert file_roles.side_by_side(scans + labels) == {scan: [own] for scan, own in zip(scans, labels, strict=True)}
        assert len(nnunet._paired(scans, [Path(f"p{n}.nrrd") for n in range(count)], 0)) == count
        return len(calls)

    assert work(200) == 10 * work(20)


@pytest.fixture
def dataset(ct, labels, tmp_path):
    def dataset(array=None, **description):
        write(ct, tmp_path / "imagesTr" / "p1_0000.nii.gz")
        write(labels if array is None else like(array, labels), tmp_path / "labelsTr" / "p1.nii.gz")
        (tmp_path / "Dataset.JSON").write_text(json.dumps(USUAL | description), "utf-16")
        return list_atlas(tmp_path)

    return dataset


@pytest.mark.parametrize("name", ["ignore", "Parotid_L_deep"])
def test_a_gland_that_goes_on_under_another_label_is_left_out(dataset, labels, name):
    array = voxels(labels)
    array[12:, :, 22:] = 3
    case = read_case(*dataset(array, labels=USUAL["labels"] | {name: 3}).cases)
    assert list(case.glands) == [RIGHT]
    assert name in case.problems[0]
    region = USUAL["labels"] | {"Parotid_L": [1, 3], "Parotid_L_deep": 3}
    case = read_case(*dataset(array, labels=region, regions_class_order=[1, 2, 3]).cases)
    assert case.glands[LEFT].array.sum() == np.isin(array, [1, 3]).sum()


def test_a_gland_that_borders_on_a_value_without_a_name_is_left_out(dataset, labels):
    array = voxels(labels)
    array[12:, :, 22:] = 3
    case = read_case(*dataset(array).cases)
    assert list(case.glands) == [RIGHT]
    assert "the value 3, which has no name" in case.problems[0]


@pytest.mark.parametrize(
    ("description", "fault"),
    [
        ({"channel_names": {"0": "CBCT"}}, "channels.*CBCT"),
        ({"channel_names": {"0": "zscore", "1": "zscore"}}, "not one CT"),
        ({"overwrite_image_reader_writer": "Tiff3DIO"}, "Tiff3DIO"),
        ({"file_ending": ".png"}, "file_ending.*png"),
        ({"labels": {"Parotid_L": 0, "background": 1}}, "value of the background"),
        ({"labels": {"Parotid_L": 1, "Parotid_R": 1}}, "Parotid_L.*value of.*Parotid_R"),
        ({"labels": {"Parotid_L": 1.5}}, "needs an entry"),
        ({"dataset": {"p1": {"images": []}}}, "without its CT"),
    ],
)
def test_a_description_that_cannot_be_honoured_is_refused_by_name(dataset, description, fault):
    with pytest.raises(ParotidSegError, match=fault):
        read_case(*dataset(**description).cases)


@pytest.mark.parametrize(
    "description",
    [
        {"dataset": {"p1": {"images": ["imagesTr/p1_0000.nii.gz"], "label": "revised/one.nrrd"}}},
        {"training": [{"image": "./imagesTr/p1.nii.gz", "label": "./revised/one.nrrd"}]},
    ],
)
def test_listed_paths_come_before_the_files_names(dataset, masks, tmp_path, description):
    write(label_map({RIGHT: masks[RIGHT]}), tmp_path / "revised" / "one.nrrd")
    listing = dataset(**description)
    assert list(read_case(*listing.cases).glands) == [RIGHT]
    assert [str(Path("labelsTr/p1.nii.gz")) in line for line in listing.passed_over] == [True]


def test_what_a_description_leaves_out_or_adds_is_listed(dataset, masks, tmp_path):
    write(masks[RIGHT], tmp_path / "labelsTr" / "p1.nrrd")
    listing = dataset(file_ending=".nii.gz", numTraining=2, flip_labels=True, channel_names={"0": "planning CT"})
    assert list(read_case(*listing.cases).glands) == [LEFT, RIGHT]
    for word, line in zip(["p1.nrrd", "flip_labels", "numTraining"], listing.passed_over, strict=True):
        assert word in line
