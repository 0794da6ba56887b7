import json
import zipfile

import numpy as np
import pytest

from ParotidSegLib import ParotidSegError, Settings, load_model, segment, train
from ParotidSegLib.archive import read_archive, write_archive
from ParotidSegLib.model import BUILTIN_FILE
from Testing.synthetic.heads import head, volume_of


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


@pytest.mark.parametrize("lost", ["learned/cut", "learned/network1/0", "learned/prototypes/labels", "template/head"])
def test_a_model_that_lacks_an_array_is_refused(tmp_path, lost):
    with zipfile.ZipFile(BUILTIN_FILE) as whole, zipfile.ZipFile(tmp_path / "model", "w") as archive:
        for name in set(whole.namelist()) - {f"{lost}.npy"}:
            archive.writestr(name, whole.read(name))
    with pytest.raises(ParotidSegError, match="damaged"):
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
    assert (builtin.atlas.cases, builtin.scan_digests) == (152, ())
    assert builtin.learned["prototypes/patients"].min() >= 5
