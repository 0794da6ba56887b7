"""Files that stay open and processes that are stopped, as on Windows. All of it is simulated."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import slicer
from host import user
from ParotidSegSlicer import LIBRARY, command, process
from scenes import has_ended

from ParotidSegLib import files
from ParotidSegLib.errors import ParotidSegError

ROOT = Path(__file__).resolve().parents[3]
SIMULATION = ROOT / "Testing" / "synthetic" / "windows.py"
Windows = runpy.run_path(SIMULATION)["Windows"]

# The real worker around a command that holds the CT open, writes a file and has a child. No signal can be caught.
BUSY_WORKER = f"""
import runpy, subprocess, time, pytest
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from ParotidSegLib import cli, files
windows, ct = runpy.run_path({str(SIMULATION)!r})["Windows"](pytest.MonkeyPatch()), Path(sys.argv[2], "ct.nrrd")
kill = os.kill
os.kill = lambda pid, signal: kill(pid, signal and 9)

def main(arguments):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    windows.hold(ct)
    try:
        with files.atomic(Path(os.environ["DESTINATION"])):
            send(progress=0.5, step="Busy", child=child.pid)
            child.wait()
            while True:
                time.sleep(0.01)
    finally:
        windows.release(ct)

cli.main = main
runpy.run_path({str(command.WORKER)!r}, run_name="__main__")
"""
TASKKILL = """#!/usr/bin/env {python}
import psutil, sys
assert sys.argv[1:4] == ["/F", "/T", "/PID"]
root = psutil.Process(int(sys.argv[4]))
for process in [root, *root.children(recursive=True)]:
    process.kill()
"""


@pytest.fixture
def windows(tmp_path, monkeypatch):
    return Windows(monkeypatch)


@pytest.fixture
def destination(worker, tmp_path, monkeypatch):
    """The folder in which the busy worker writes."""
    worker(BUSY_WORKER)
    monkeypatch.setenv("DESTINATION", str(tmp_path / "out" / "result"))
    return tmp_path / "out"


@pytest.fixture
def no_signals(tmp_path, monkeypatch):
    (taskkill := tmp_path / "taskkill").write_text(TASKKILL.format(python=sys.executable))
    taskkill.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0, raising=False)


def start(panel):
    user.click(panel.segment_button)
    user.wait_during(panel, lambda: panel.activity.bar.value == 50)
    (folder,) = Path(slicer.app.temporaryPath).iterdir()
    return folder


@pytest.mark.parametrize("refusals", [3, float("inf")])
def test_a_ct_held_open_does_not_jam_the_panel_and_is_deleted_once_free(panel, ct, worker, windows, refusals):
    worker("import time; send(progress=0.5, step='Busy'); time.sleep(600)")
    folder = start(panel)
    assert windows.is_owner_only(folder)
    windows.hold(folder / "ct.nrrd", refusals)
    assert user.run(panel, panel.activity.cancel_button) == "Cancelled."
    assert panel.segment_button.enabled
    assert folder.exists() == (refusals > 3)
    windows.release(folder / "ct.nrrd")
    user.wait_until(lambda: not folder.exists())


def test_a_read_only_temporary_folder_is_refused_at_once(panel, ct, windows):
    windows.make_read_only(slicer.app.temporaryPath)
    assert "Cannot use the temporary folder" in user.run(panel, panel.segment_button)


def test_cancel_lets_the_worker_remove_its_half_written_file(panel, ct, destination, no_signals, monkeypatch):
    monkeypatch.setattr(process, "TIDY_UP_S", 30)
    start(panel)
    processes = psutil.Process().children(recursive=True)
    assert user.run(panel, panel.activity.cancel_button) == "Cancelled."
    user.wait_until(lambda: all(map(has_ended, processes)))
    assert not list(destination.iterdir())


def test_cancel_kills_a_worker_that_does_not_listen(panel, ct, worker, no_signals):
    worker("import time; send(progress=0.5, step='Busy'); time.sleep(600)")
    start(panel)
    processes = psutil.Process().children(recursive=True)
    assert user.run(panel, panel.activity.cancel_button) == "Cancelled."
    user.wait_until(lambda: all(map(has_ended, processes)))


def test_when_slicer_dies_the_worker_closes_and_deletes_the_ct_and_stops_its_children(panel, destination, tmp_path):
    (folder := tmp_path / "private").mkdir()
    (folder / "ct.nrrd").touch()
    arguments = [sys.executable, "-u", command.WORKER, LIBRARY.parent, folder]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as orphan:
        child = psutil.Process(json.loads(orphan.stdout.readline())["child"])
        orphan.stdin.close()
        orphan.wait()
    assert not folder.exists()
    assert not list(destination.iterdir())
    user.wait_until(lambda: has_ended(child))


def test_what_a_power_cut_left_is_deleted_by_the_next_run(panel, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 999_999_999)
        folder = files.new_folder(Path(slicer.app.temporaryPath), "ParotidSeg-", private=True)
    (folder / "ct.nrrd").touch()
    with pytest.raises(ParotidSegError, match="absent"):
        panel.logic.check_atlas(tmp_path / "absent")
    assert not folder.exists()
