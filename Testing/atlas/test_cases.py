import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib import ParotidSegError, Settings, Side, check_atlas, train
from Testing.synthetic.atlas import FORMS, write_case
from Testing.synthetic.heads import head, volume_of, write_atlas

NLM = Settings("nlm")


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = write_atlas(tmp_path_factory.mktemp("faulty"), [0])

    def add(name, seed, change):
        image, masks = head(seed)
        write_case("pddca", image, change(masks), folder, name)

    def edited(mask, edit):
        volume = volume_of(mask)
        return volume.holding(edit(volume.array)).to_image()

    add("swapped", 1, lambda masks: {side.other: mask for side, mask in masks.items()})
    add("misplaced", 2, lambda masks: masks | {Side.LEFT: edited(masks[Side.LEFT], lambda a: np.roll(a, -12, 1))})
    add("speck", 3, lambda masks: masks | {Side.RIGHT: sitk.BinaryErode(masks[Side.RIGHT], (3, 3, 3))})
    add("one-sided", 4, lambda masks: {Side.RIGHT: masks[Side.RIGHT]})
    add("truncated", 5, lambda masks: masks)
    (folder / "truncated" / "img.nrrd").write_bytes((folder / "truncated" / "img.nrrd").read_bytes()[:9000])
    write_case("rtstruct", *head(0), folder, "twin")
    return folder


def test_check_atlas_names_each_problem(faulty, command):
    code, out, _ = command("check-atlas", faulty, "--json")
    found = {case["name"]: case for case in json.loads(out)["cases"]}
    assert code == 0
    assert (found["case0"]["left"], found["case0"]["problems"]) == ("Parotid_L", [])
    assert (found["one-sided"]["left"], found["one-sided"]["right"]) == (None, "Parotid_R")
    expected = {"swapped": "swapped", "misplaced": "off the anatomy", "speck": "implausible", "twin": "duplicate"}
    for name, words in (expected | {"truncated": "img.nrrd"}).items():
        assert words in found[name]["problems"][0]
    assert "7 cases, 5 with problems" in command("check-atlas", faulty)[1]


def test_training_leaves_the_problems_out_and_says_so_every_time(faulty):
    for _ in range(2):
        notes = []
        model = train(faulty, NLM, notify=notes.append)
        assert (model.atlas.cases, model.atlas.glands) == (4, 5)
        assert sum("swapped" in note for note in notes) == 2
        assert len(notes) == 6


def test_an_atlas_without_a_usable_gland_is_refused(faulty, tmp_path):
    shutil.copytree(faulty / "swapped", tmp_path / "swapped")
    with pytest.raises(ParotidSegError, match="no usable gland"), pytest.warns(UserWarning, match="swapped"):
        train(tmp_path, NLM)


def test_one_patient_is_too_few_for_two_stages(tmp_path):
    with pytest.raises(ParotidSegError, match="at least 2"):
        train(write_atlas(tmp_path, [0]))


def test_mixed_forms_train_the_same_model(small_atlas, tmp_path):
    for seed, form in enumerate(("rtstruct", "nnunet", FORMS[3], FORMS[-3])):
        write_case(form, *head(seed), tmp_path, f"other{9 - seed}")
    np.testing.assert_array_equal(train(tmp_path, NLM).learned["labels"], train(small_atlas, NLM).learned["labels"])


def test_structures_can_be_named_outright(tmp_path):
    folder = write_atlas(tmp_path, [0]) / "case0" / "structures"
    (folder / "Parotid_L.nrrd").rename(folder / "gland one.nrrd")
    assert [check_atlas(tmp_path, names=names)[0].left for names in ({}, {Side.LEFT: "gland one"})] == [
        None,
        "gland one",
    ]
