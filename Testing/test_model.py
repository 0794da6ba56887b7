import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ParotidSegLib import ParotidSegError, Settings, load_model, segment, train
from ParotidSegLib import model as model_module
from ParotidSegLib.archive import read_archive, write_archive
from ParotidSegLib.model import BUILTIN_FILE
from ParotidSegLib.settings import BEFORE_IT_EXISTED, METHODS, OPTIONS
from Testing.synthetic.heads import head, volume_of

STORED = Path(__file__).parent / "stored"


def test_a_saved_model_segments_alike_and_names_no_case(small_atlas, tmp_path):
    model, image = train(small_atlas, Settings("nlm")), head(9)[0]
    model.save(tmp_path / "model")
    before, after = (volume_of(segment(image, one).labels).array for one in (model, load_model(tmp_path / "model")))
    np.testing.assert_array_equal(before, after)
    description, arrays = read_archive(tmp_path / "model")
    assert "case0" not in json.dumps([description, list(arrays)])
    assert all(array.dtype.kind in "fiu" for array in arrays.values())


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_truncated_model_is_named(tmp_path, kept):
    content = BUILTIN_FILE.read_bytes()
    (tmp_path / "cut.parotidseg").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ParotidSegError, match=r"cut\.parotidseg: it is damaged"):
        load_model(tmp_path / "cut.parotidseg")


def test_a_flipped_byte_is_noticed(tmp_path):
    content = bytearray(BUILTIN_FILE.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ParotidSegError, match="damaged"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("method", METHODS)
def test_whichever_array_is_lost_or_misshapen_is_named(monkeypatch, method):
    path = STORED / f"format1-{method}.parotidseg"
    description, whole = read_archive(path)

    def refusal(arrays):
        monkeypatch.setattr(model_module, "read_archive", lambda _: (description, arrays))
        with pytest.raises(ParotidSegError, match=path.name) as error:
            load_model(path)
        assert "damaged" not in str(error.value)
        return str(error.value)

    for name, array in whole.items():
        assert f"it lacks the array {name};" in refusal({key: whole[key] for key in whole if key != name})
        assert f"its array {name} has the shape" in refusal(whole | {name: array[None]})
        assert f"its array {name} does not hold numbers" in refusal(whole | {name: np.full(array.shape, "a")})
    assert "the unknown array learned/more" in refusal(whole | {"learned/more": np.zeros(2)})


@pytest.mark.parametrize(
    ("method", "name", "kept", "fault"),
    [
        ("fusion", "template/head", np.s_[1:], "(20, 45, 47), not (21, 45, 47)"),
        ("fusion", "learned/projection/mean", np.s_[1:], "(191), not (192)"),
        ("fusion", "learned/network1/0", np.s_[1:], "(271, 96), not (272, 96)"),
        ("fusion", "learned/network2/2", np.s_[1:], "(48, 27), not (49, 27)"),
        ("fusion", "learned/prototypes/labels", np.s_[:, :27], "(382, 27), not (382, 125)"),
        ("nlm", "learned/labels", np.s_[:0], "(0, 34, 14, 13), not (n, 34, 14, 13)"),
        ("nlm", "learned/sources", np.s_[1:], "(2291), not (2292)"),
        ("forest", "learned/stage1/0/value", np.s_[1:], "(158), not (159)"),
    ],
)
def test_an_array_that_does_not_fit_the_others_is_named(command, tmp_path, method, name, kept, fault):
    description, arrays = read_archive(STORED / f"format1-{method}.parotidseg")
    write_archive(tmp_path / "model", description, arrays | {name: arrays[name][kept]})
    scan = STORED / "synthetic-head.nrrd"
    code, _, errors = command("segment", scan, "--model", tmp_path / "model", "-o", tmp_path / "out.nrrd")
    assert code == 1
    assert f"its array {name} has the shape {fault}" in errors


def test_the_identity_follows_what_decides_a_contour_and_nothing_else(tmp_path):
    model = load_model(STORED / "format1-nlm.parotidseg")
    model.with_cut(0.3).save(tmp_path / "model")
    assert load_model(tmp_path / "model").identity == model.with_cut(0.3).identity
    assert model.with_cut(0.3).with_cut(0).identity == model.with_cut(model.cut).identity == model.identity
    assert replace(model, settings=replace(model.settings, trees=5, grid_mm=5.0)).identity == model.identity
    others = [
        model.with_cut(0.3),
        replace(model, settings=replace(model.settings, neighbours=3)),
        replace(model, settings=replace(model.settings, search="full")),
        replace(model, learned=model.learned | {"labels": model.learned["labels"][::-1]}),
        replace(model, space=replace(model.space, voxel_mm=2 * model.space.voxel_mm)),
    ]
    assert len({one.identity for one in (model, *others)}) == 1 + len(others)


def test_a_higher_cut_gives_a_smaller_gland_within_the_usual_one(builtin):
    image = head(9)[0]
    usual, small = (volume_of(segment(image, one).labels).array > 0 for one in (builtin, builtin.with_cut(0.7)))
    assert 0 < small.sum() < 0.9 * usual.sum()
    assert not (small & ~usual).any()
    with pytest.raises(ParotidSegError, match="cut must be from 0 to"):
        builtin.with_cut(1.5)


def test_a_model_file_states_every_setting_and_what_the_automatic_ones_came_to(builtin, tmp_path):
    builtin.save(tmp_path / "model")
    description = read_archive(tmp_path / "model")[0]
    assert list(description["settings"]) == [option.name for option in OPTIONS]
    assert description["resolved"] == {"cut": builtin.cut, "working_voxel_zyx_mm": [2.5, 2.5, 2.5]}


def test_every_setting_says_what_the_files_from_before_it_meant():
    first = read_archive(STORED / "format1-nlm.parotidseg")[0]["settings"]
    assert {option.name for option in OPTIONS} - set(first) == set(BEFORE_IT_EXISTED)


def test_an_old_model_gets_what_it_meant_and_not_todays_default(monkeypatch):
    monkeypatch.setitem(BEFORE_IT_EXISTED, "radius_voxels", 7)
    assert load_model(STORED / "format1-nlm.parotidseg").settings.radius_voxels == 7
    monkeypatch.delitem(BEFORE_IT_EXISTED, "radius_voxels")
    with pytest.raises(ParotidSegError, match="it lacks the setting radius_voxels"):
        load_model(STORED / "format1-nlm.parotidseg")


def test_a_setting_from_a_later_version_is_not_ignored(tmp_path):
    description, arrays = read_archive(STORED / "format1-nlm.parotidseg")
    description["settings"]["sharpness"] = 2
    write_archive(tmp_path / "model", description, arrays)
    with pytest.raises(ParotidSegError, match="the setting sharpness, which needs a newer"):
        load_model(tmp_path / "model")


def test_a_pickle_is_never_loaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("description.json", '{"arrays": ["objects"]}')
        with archive.open("objects.npy", "w") as member:
            np.save(member, np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        read_archive(tmp_path / "model")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    write_archive(tmp_path / "model", {"format": "parotidseg-model", "format_version": 99}, {})
    with pytest.raises(ParotidSegError, match="newer ParotidSeg"):
        load_model(tmp_path / "model")


def test_the_builtin_model_is_small_and_holds_nothing_of_one_patient(builtin):
    assert BUILTIN_FILE.stat().st_size < 15e6
    assert len(builtin.network.scan_digests) == 152
    assert builtin.learned["prototypes/patients"].min() >= 5
