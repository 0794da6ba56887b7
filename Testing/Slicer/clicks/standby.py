"""The worker that waits for a click while the panel is shown."""

import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
import slicer
from host import user
from ParotidSegSlicer import installer
from scenes import has_ended, labels_of, segment


def workers():
    return [one for one in psutil.Process().children(recursive=True) if not has_ended(one)]


@pytest.fixture
def waiting(panel, ct):
    panel.enter()
    user.wait_until(lambda: len(workers()) == 2)  # the launcher and Python
    yield workers()
    panel.exit()
    user.wait_until(lambda: not workers())


def test_a_click_uses_the_waiting_worker_once_and_another_takes_its_place(panel, ct, waiting, expected):
    (folder,) = Path(slicer.app.temporaryPath).iterdir()
    user.click(panel.segment_button)
    user.wait_during(panel, (folder / "ct.nrrd").exists)
    assert workers() == waiting
    assert user.finish(panel).startswith("Done")
    assert np.array_equal(labels_of(panel.inputs.output.currentNode(), ct), expected)
    user.wait_until(lambda: all(map(has_ended, waiting)) and workers())
    (fresh,) = Path(slicer.app.temporaryPath).iterdir()
    assert fresh != folder and not list(fresh.iterdir())


@pytest.mark.parametrize("loss", ["process", "folder"])
def test_a_worker_that_was_lost_while_it_waited_is_replaced(panel, ct, waiting, expected, loss):
    if loss == "process":
        waiting[-1].kill()
        user.wait_until(lambda: not workers())
    else:
        shutil.rmtree(*Path(slicer.app.temporaryPath).iterdir())
    assert np.array_equal(labels_of(segment(panel), ct), expected)


def test_leaving_the_module_lets_a_run_finish_and_keeps_no_worker(panel, ct, waiting):
    user.click(panel.segment_button)
    user.wait_during(panel, lambda: list(Path(slicer.app.temporaryPath).glob("*/ct.nrrd")))
    panel.exit()
    assert user.finish(panel).startswith("Done")
    assert not list(Path(slicer.app.temporaryPath).iterdir())


def test_quitting_stops_it(panel, waiting):
    panel.cleanup()
    user.wait_until(lambda: not workers())
    assert not list(Path(slicer.app.temporaryPath).iterdir())


def test_it_deletes_a_half_written_ct_when_slicer_dies(panel, waiting):
    (folder,) = Path(slicer.app.temporaryPath).iterdir()
    (folder / "ct.nrrd").touch()
    panel._standby._waiting.child._process.stdin.close()
    user.wait_until(lambda: not workers())
    assert not folder.exists()


def test_none_waits_while_packages_are_missing(panel, monkeypatch):
    monkeypatch.setattr(installer, "missing_packages", lambda: {"faiss-cpu": "faiss-cpu"})
    panel.enter()
    assert not list(Path(slicer.app.temporaryPath).iterdir())
