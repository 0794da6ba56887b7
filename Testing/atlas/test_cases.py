import json
import os
import shutil
import stat

import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib import Cancelled, ParotidSegError, Settings, Side, check_atlas, train
from ParotidSegLib.atlas import cases
from ParotidSegLib.atlas.prepared import PreparedCase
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


def test_the_cache_is_private_and_redoes_only_what_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("PAROTIDSEG_CACHE", str(tmp_path / "cache"))
    atlas, read, prepare = write_atlas(tmp_path / "atlas", [0, 1]), [], cases.prepare
    monkeypatch.setattr(cases, "prepare", lambda case, alignment: read.append(case.name) or prepare(case, alignment))

    def trains(settings):
        steps = []
        return train(atlas, settings, progress=lambda _, step: steps.append(step)).atlas.glands, bool(steps)

    assert [trains(NLM), trains(NLM), trains(Settings("nlm", neighbours=3))] == [(4, True), (4, False), (4, True)]
    write_atlas(atlas, [2])
    assert trains(NLM) == (6, True)
    (atlas / "case0" / "structures" / "Parotid_L.nrrd").unlink()
    assert trains(NLM) == (5, True)
    assert read == ["case0", "case1", "case2", "case0"]
    kept = list((tmp_path / "cache").rglob("*"))
    assert len(kept) == 1 + 3 + 2
    assert os.name == "nt" or not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in kept)
    for path in filter(os.path.isfile, kept):
        path.write_bytes(b"damaged")
    assert trains(NLM) == (5, True)


def test_cancelled_training_caches_no_model(small_atlas, tmp_path, monkeypatch):
    monkeypatch.setenv("PAROTIDSEG_CACHE", str(tmp_path))

    def progress(_, step):
        if step == "Training the second stage":
            raise Cancelled

    with pytest.raises(Cancelled):
        train(small_atlas, progress=progress)
    assert not list(tmp_path.rglob("*.parotidseg"))


def test_structures_can_be_named_outright(tmp_path):
    folder = write_atlas(tmp_path, [0]) / "case0" / "structures"
    (folder / "Parotid_L.nrrd").rename(folder / "gland one.nrrd")
    assert [check_atlas(tmp_path, names=names)[0].left for names in ({}, {Side.LEFT: "gland one"})] == [
        None,
        "gland one",
    ]


def test_scans_of_one_patient_share_a_number():
    keys = [("a", "1"), (None, "2"), ("a", "3"), (None, "3"), (None, None), (None, None)]
    prepared = [PreparedCase([], patient_key=patient, scan_digest=scan) for patient, scan in keys]
    assert cases.patient_numbers(prepared) == [0, 1, 0, 0, 4, 5]
