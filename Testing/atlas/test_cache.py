import hashlib
import os
import shutil
import stat
import zipfile

import pytest

from ParotidSegLib import Cancelled, Settings, Side, check_atlas, train
from ParotidSegLib.atlas import cache, cases, training
from ParotidSegLib.files import atomic
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import head, write_atlas
from Testing.synthetic.reports import contents

NLM = Settings("nlm")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("PAROTIDSEG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def atlas(tmp_path):
    return write_atlas(tmp_path / "atlas", [0])


def is_trained_anew(atlas, settings=NLM):
    steps = []
    train(atlas, settings, progress=lambda _, step: steps.append(step))
    return bool(steps)


def test_the_cache_is_private_and_redoes_only_what_changed(tmp_path, monkeypatch):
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
    assert len(kept) == 1 + 1 + 3 + 2
    assert os.name == "nt" or not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in kept)
    for path in filter(os.path.isfile, kept):
        path.write_bytes(b"damaged")
    assert trains(NLM) == (5, True)


def test_cancelled_training_caches_no_model(small_atlas, tmp_path):
    def progress(_, step):
        if step == "Training the second stage":
            raise Cancelled

    with pytest.raises(Cancelled):
        train(small_atlas, progress=progress)
    assert not list(tmp_path.rglob("*.parotidseg"))


def test_only_the_models_that_were_used_last_are_kept(atlas, root):
    tried = [is_trained_anew(atlas, Settings("nlm", neighbours=count)) for count in (1, 2, 3, 1, 4, 1, 2)]
    assert tried == [True, True, True, False, True, False, True]
    assert len(list(root.rglob("*.parotidseg"))) == len(list(root.rglob("*.json"))) == 3


def test_checking_with_other_options_costs_no_model(atlas):
    assert is_trained_anew(atlas)
    assert check_atlas(atlas, names={Side.LEFT: "none"})[0].left is None
    check_atlas(atlas, reviewed=True)
    assert not is_trained_anew(atlas)
    assert train(atlas, NLM, names={Side.LEFT: "none"}).atlas.glands == 1


def test_a_new_default_or_new_code_is_not_served_an_old_model(atlas, monkeypatch):
    assert is_trained_anew(atlas)
    monkeypatch.setattr(Settings, "to_arguments", lambda _: [])  # as if these values had become the defaults
    assert is_trained_anew(atlas, Settings("nlm", neighbours=3))
    monkeypatch.setattr(cases, "code_key", lambda: "another")
    assert is_trained_anew(atlas)


@pytest.mark.parametrize(
    "changed", ["methods/a.py", "data/template.npz", "data/builtin.parotidseg", "requirements.txt"]
)
def test_the_key_of_the_code_covers_its_data_and_packages(tmp_path, changed):
    for name in ("methods/a.py", "data/template.npz", "data/builtin.parotidseg", "requirements.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("numpy")
    before = cache.code_key.__wrapped__(tmp_path)
    (tmp_path / changed).write_text("pillow")
    assert cache.code_key.__wrapped__(tmp_path) != before


@pytest.mark.parametrize("fate", ["deleted", "emptied", "moved", "unused"])
def test_the_next_run_clears_an_atlas_that_is_gone(atlas, root, tmp_path, command, fate):
    train(atlas, NLM)
    if fate == "unused":
        os.utime(next(root.iterdir()), (0, 0))
    elif fate == "moved":
        atlas.rename(tmp_path / "elsewhere")
    else:
        shutil.rmtree(atlas if fate == "deleted" else atlas / "case0")
    assert command("demo", "-o", tmp_path / "demo")[0] == 0
    assert not list(root.iterdir())


def test_scraps_and_the_first_versions_entries_go_and_all_else_stays(atlas, root):
    train(atlas, NLM)
    (ours,), key = root.iterdir(), "0123456789abcdef01234567"
    theirs = ["notes/a.txt", f"{key[::-1]}/thesis.tex"]
    old = [f"{key}/{key}.rigid-mi.case", f"{key}/{key}.{key}.parotidseg", f"{key}/{key}.{key}.json"]
    before = set(contents(root))
    for name in (*theirs, *old, f"{key}/.partial-a1b2c3d4/x", f"{ours.name}/.partial-a1b2c3d4/x"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    with atomic(ours / "being-written") as partial:
        partial.touch()
        assert not is_trained_anew(atlas)
    assert set(contents(root)) == before | {*theirs, f"{ours.name}/being-written"}


def test_training_survives_the_deletion_of_the_cache(atlas, root, monkeypatch):
    fit = training.fit_model
    monkeypatch.setattr(training, "fit_model", lambda *arguments: shutil.rmtree(root) or fit(*arguments))
    assert train(atlas, NLM).atlas.glands == 2
    assert os.name == "nt" or stat.S_IMODE(root.stat().st_mode) == 0o700


def test_neither_the_patients_id_nor_a_name_from_inside_a_case_is_stored(atlas, root):
    image, masks = head(1)
    write_series(image, atlas / "dicom", PatientID="7654321")
    write(masks[Side.LEFT], atlas / "dicom" / "Parotid_L.nrrd")
    write(head(2)[0], atlas / "uncontoured" / "ct.nrrd")
    write(masks[Side.LEFT], atlas / "uncontoured" / "structures" / "Cord 7654321.nrrd")
    (atlas / "broken" / "Roe 7654321").mkdir(parents=True)
    (atlas / "broken" / "Roe 7654321" / "ct.nrrd").write_text("NRRD")
    notes = []
    assert train(atlas, NLM, notify=notes.append).atlas.glands == 3
    assert sum("7654321" in note for note in notes) == 2
    stored = b"".join(
        zipfile.ZipFile(root / name).read("description.json") if zipfile.is_zipfile(root / name) else content
        for name, content in contents(root).items()
    )
    assert b"left out of broken" in stored
    assert b"7654321" not in stored
    assert hashlib.sha256(b"7654321").hexdigest()[:12].encode() not in stored
