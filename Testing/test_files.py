import os
import socket
import stat
import time

import numpy as np
import pytest

from ParotidSegLib import files
from ParotidSegLib.archive import read_archive, write_archive
from ParotidSegLib.errors import FileInUse, ParotidSegError
from Testing.synthetic.windows import Windows


@pytest.fixture
def windows(tmp_path, monkeypatch):
    return Windows(monkeypatch)


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "result.txt").write_text("old")
    return path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failure_keeps_the_earlier_file_and_leaves_nothing(old):
    with pytest.raises(ZeroDivisionError), files.atomic(old) as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert contents(old.parent) == {old.name: "old"}


@pytest.mark.parametrize("private", [False, True])
def test_only_a_private_file_is_kept_from_colleagues_on_windows(windows, tmp_path, private):
    write_archive(path := tmp_path / "model", {"a": 1}, {"b": np.arange(3)}, private=private)
    assert windows.is_owner_only(path) == private
    assert read_archive(path)[0] == {"a": 1}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_files_and_folders_get_the_permissions_of_a_plain_write(tmp_path):
    tmp_path.chmod(0o2775)
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "file").touch()
    with files.atomic(tmp_path / "ours") as partial:
        files.write_bytes(partial / "file", b"")
    for name in ("", "file"):
        assert (tmp_path / "ours" / name).stat().st_mode == (tmp_path / "plain" / name).stat().st_mode
    files.write_bytes(tmp_path / "secret", b"", private=True)
    assert stat.S_IMODE((tmp_path / "secret").stat().st_mode) == 0o600


def test_a_read_only_share_is_refused_at_once(windows, tmp_path):
    windows.make_read_only(tmp_path)
    with pytest.raises(ParotidSegError, match=r"cannot write .*result\.txt: Access is denied"):
        files.write_bytes(tmp_path / "result.txt", b"new")


@pytest.mark.parametrize("held", ["the earlier file", "the new file"])
def test_a_virus_scanner_is_waited_for(windows, old, held):
    with files.atomic(old) as partial:
        partial.write_text("new")
        windows.hold(partial if held == "the new file" else old, refusals=3)
    assert contents(old.parent) == {old.name: "new"}


def test_a_file_that_stays_open_is_named_and_kept(windows, old):
    windows.hold(old)
    for change in (lambda: files.write_bytes(old, b"new"), lambda: files.remove(old)):
        with pytest.raises(FileInUse, match=r"result\.txt.*open in another program"):
            change()
    assert contents(old.parent) == {old.name: "old"}


def test_a_scrap_that_cannot_be_deleted_does_not_fail_a_finished_write(windows, old):
    with files.atomic(old) as partial:
        partial.write_text("new")
        (scrap := partial.with_name("scrap")).touch()
        windows.hold(scrap)
    assert old.read_text() == "new"
    windows.release(scrap)
    files.remove(scrap.parent)
    files.remove(scrap.parent)
    assert contents(old.parent) == {old.name: "new"}


def test_a_folder_takes_the_place_of_an_empty_one_only(windows, tmp_path):
    (case := tmp_path / "case").mkdir()
    with files.atomic(case) as partial:
        files.write_bytes(partial / "a", b"first")
    with pytest.raises(ParotidSegError, match="cannot write"), files.atomic(case) as partial:
        files.write_bytes(partial / "a", b"second")
    assert contents(case) == {"a": "first"}
    assert not windows.is_owner_only(case)


def test_files_that_belong_together_are_replaced_together_or_not_at_all(windows, tmp_path):
    def write():
        with files.atomic_files(tmp_path) as partial:
            for name in "abc":
                (partial / name).write_text("new")

    for name in "bcd":
        (tmp_path / name).write_text("old")
    windows.hold(tmp_path / "c")
    with pytest.raises(FileInUse):
        write()
    assert contents(tmp_path) == dict.fromkeys("bcd", "old")
    windows.release(tmp_path / "c")
    write()
    assert contents(tmp_path) == dict.fromkeys("abc", "new") | {"d": "old"}


def test_a_write_clears_only_what_killed_runs_left(tmp_path, monkeypatch):
    def left_by(computer, pid, age_s=0):
        with monkeypatch.context() as patch:
            patch.setattr("socket.gethostname", lambda: computer)
            patch.setattr("os.getpid", lambda: pid)
            folder = files.new_folder(tmp_path, files.PARTIAL_PREFIX)
        (folder / "half").touch()
        os.utime(folder, (time.time() - age_s,) * 2)
        return folder

    here, dead, week_s = socket.gethostname(), 999_999_999, 7 * 24 * 3600
    kept = {left_by(here, os.getpid(), week_s), left_by("another", dead), tmp_path / ".partial-download"}
    for folder in (*kept, left_by(here, dead), left_by("another", dead, week_s)):
        folder.mkdir(exist_ok=True)
    files.write_bytes(tmp_path / "result", b"")
    assert set(tmp_path.iterdir()) == kept | {tmp_path / "result"}
    (of_0_1_0 := tmp_path / "cache" / ".partial-x0_1abcd").mkdir(parents=True)
    files.clear_partials(of_0_1_0.parent)
    assert not of_0_1_0.exists()
