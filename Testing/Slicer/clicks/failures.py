"""Runs that end badly. Each leaves the scene as it was and, as after every test, no temporary file."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import slicer
from host import user
from host.pythonqt import to_pyqt
from ParotidSegSlicer import LIBRARY, command, process
from PyQt5 import QtCore
from scenes import PATIENT, has_ended, linear_transform, node_ids

HANG = """
import signal, subprocess, tempfile, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
tempfile.mkstemp()
send(note=json.dumps({"arguments": sys.argv, "temporary": tempfile.gettempdir()}))
send(progress=0.5, step="<b>Hanging</b>")
time.sleep(600)
"""


@pytest.fixture
def hanging(panel, ct, worker):
    """A run whose worker, and the worker's child, will not stop when asked. Both must be gone in the end."""
    worker(HANG)
    user.click(panel.segment_button)
    user.wait_during(panel, lambda: panel.activity.bar.value == 50)
    processes = psutil.Process().children(recursive=True)
    assert len(processes) == 3, "the launcher, the worker and its child"
    yield
    user.wait_until(lambda: all(map(has_ended, processes)))


def test_cancel_stops_every_process(panel, hanging):
    assert panel.activity.status.text == "<b>Hanging</b>"
    seen = json.loads(panel.activity.notes.plainText)
    folder = Path(seen["temporary"])
    assert folder.parent == Path(slicer.app.temporaryPath)
    assert folder.stat().st_mode & 0o077 == 0
    assert PATIENT not in str(seen)
    assert PATIENT.encode() not in (folder / "ct.nrrd").read_bytes()
    before = node_ids()
    user.click(panel.activity.cancel_button)
    assert panel.activity.status.text == "Cancelled."
    assert not folder.exists()
    assert node_ids() == before
    assert panel.segment_button.enabled


def test_cancel_stops_real_training(panel, ct, atlas):
    panel.inputs.kind.currentText = "Atlas folder"
    user.type_path(panel.inputs.atlas, atlas)
    panel.atlas.cancel()
    before = node_ids()
    user.click(panel.segment_button)
    user.wait_during(panel, lambda: len(psutil.Process().children(recursive=True)) >= 2)
    processes = psutil.Process().children(recursive=True)
    user.click(panel.activity.cancel_button)
    user.wait_until(lambda: all(map(has_ended, processes)))
    assert panel.activity.status.text == "Cancelled."
    assert node_ids() == before


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda ct: slicer.mrmlScene.RemoveNode(ct), "was closed"),
        (lambda ct: slicer.mrmlScene.Clear(False), "was closed"),
        (lambda ct: ct.SetAndObserveTransformNodeID(linear_transform([[1, 0, 0, 5]] * 4).GetID()), "changed or moved"),
        (slicer.util.arrayFromVolumeModified, "changed or moved"),
    ],
)
def test_a_ct_that_goes_or_changes_stops_the_run(panel, ct, hanging, act, message):
    act(ct)
    assert message in user.finish(panel)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_quitting_stops_the_run(panel, hanging):
    panel.cleanup()
    assert not list(Path(slicer.app.temporaryPath).iterdir())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('a banner'); os.kill(os.getpid(), 9)", "stopped unexpectedly (exit code 1)"),
        ("raise MemoryError('no room')", "MemoryError: no room"),
        ("send(result={'glands': []}); sys.exit(1)", "stopped unexpectedly (exit code 1)"),
        ("send(error='cannot write: No space left on device', kind='OSError'); sys.exit(1)", "No space left on device"),
    ],
)
def test_a_failed_worker_is_reported(panel, ct, worker, code, message):
    worker(code)
    before = node_ids()
    assert message in user.run(panel, panel.segment_button)
    assert node_ids() == before
    assert panel.segment_button.enabled


def test_a_disk_with_no_room_for_the_ct(panel, ct):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        message = user.run(panel, panel.segment_button)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot use the temporary folder" in message
    assert "free some space" in message


def test_the_worker_deletes_the_ct_and_stops_when_slicer_has_died(panel, atlas, tmp_path):
    folder, model = tmp_path / "private", tmp_path / "model.parotidseg"
    folder.mkdir()
    (folder / "ct.nrrd").touch()
    arguments = [sys.executable, "-P", command.WORKER, LIBRARY.parent, folder, "train", atlas, "-o", model, "--events"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert b"pid" in child.stdout.readline()
        assert folder.exists()
        child.stdin.close()
        assert child.wait() != 0
    assert not folder.exists()
    assert not model.exists()


def test_memory_stays_flat_over_a_long_run(panel, hanging, monkeypatch):
    """100,000 steps are eight minutes of a job. A timer left behind by each would take over 100 MB."""
    steps, read = 0, process.ChildPython._read

    def counted(child):
        nonlocal steps
        steps += 1
        return read(child)

    monkeypatch.setattr(process.ChildPython, "_read", counted)
    for timer in to_pyqt(panel.parent).findChildren(QtCore.QTimer):
        timer.setInterval(0)

    def resident_mb_after(step):
        while steps < step:
            slicer.app.processEvents()
            assert panel.activity.busy
        return psutil.Process().memory_info().rss / 1e6

    start_mb = resident_mb_after(1000)
    growth_mb = resident_mb_after(101_000) - start_mb
    user.click(panel.activity.cancel_button)
    assert growth_mb < 2
