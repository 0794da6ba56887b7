"""A fresh scene and panel for each click test, and the checks that hold after every one."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from host import dialogs, pythonqt, user
from ParotidSegSlicer import command
from ParotidSegSlicer.logic import SAMPLE
from scenes import PATIENT


@pytest.fixture
def open_panel():
    """Opens a panel, after closing the last one as Slicer does when it quits."""
    panels = []

    def open_one():
        if panels:
            close()
        panels.append(slicer.modules.parotidseg.createNewWidgetRepresentation().self())
        panels[0].parent.show()
        return panels[0]

    def close():
        panels[0].cleanup()
        panels.pop().parent.delete()

    yield open_one
    close()


@pytest.fixture
def panel(open_panel):
    return open_panel()


@pytest.fixture(autouse=True)
def tidy(caplog):
    caplog.set_level("DEBUG")
    slicer.mrmlScene.Clear(False)
    slicer.app.userSettings().clear()
    for record in (dialogs.answers, dialogs.questions, pythonqt.slot_errors):
        record.clear()
    vtk_log = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(vtk_log)
    yield
    assert not pythonqt.slot_errors
    assert "ERROR" not in vtk_log.GetOutput()
    assert not dialogs.answers, "a dialog was expected"
    assert not list(Path(slicer.app.temporaryPath).iterdir())
    assert not any(PATIENT in record.getMessage() for record in caplog.get_records("call"))
    assert not {"faiss", "sklearn"} & sys.modules.keys()


@pytest.fixture
def ct(panel):
    """The sample, loaded by its button and named after a patient."""
    user.click(panel.inputs.sample_button)
    volume = panel.inputs.ct.currentNode()
    volume.SetName(PATIENT)
    return volume


@pytest.fixture(scope="session")
def expected():
    """The plain command's labels for the sample."""
    return sitk.GetArrayFromImage(sitk.ReadImage(os.environ["COMMAND_LABELS"]))


@pytest.fixture
def atlas(tmp_path):
    """Three cases: the sample with different noise, contoured by the plain command."""
    sample, labels = sitk.ReadImage(SAMPLE), sitk.ReadImage(os.environ["COMMAND_LABELS"])
    for number in range(3):
        case = tmp_path / "atlas" / f"case{number}"
        (case / "structures").mkdir(parents=True)
        noise = np.random.default_rng(number).integers(-15, 15, sample.GetSize()[::-1], np.int16)
        image = sitk.GetImageFromArray(sitk.GetArrayFromImage(sample) + noise)
        image.CopyInformation(sample)
        sitk.WriteImage(image, case / "img.nrrd")
        for value, name in ((1, "Parotid_L"), (2, "Parotid_R")):
            sitk.WriteImage(labels == value, case / "structures" / f"{name}.nrrd")
    return tmp_path / "atlas"


@pytest.fixture
def worker(tmp_path, monkeypatch):
    """Replaces the worker with the given code."""

    def replace(code):
        prelude = "import json, os, sys\nsend = lambda **event: print(json.dumps(event))\n"
        prelude += "if sys.argv[3:] == ['--wait']: sys.argv[3:] = json.loads(input())\n"
        (tmp_path / "worker.py").write_text(prelude + code)
        monkeypatch.setattr(command, "WORKER", tmp_path / "worker.py")

    return replace


@pytest.fixture
def instant(worker):
    """Makes Segment repeat the plain command's run on the sample, which takes no time. Other commands really run."""
    labels, real = Path(os.environ["COMMAND_LABELS"]), str(command.WORKER)
    worker(
        f"""import runpy, shutil
if "segment" not in sys.argv:
    runpy.run_path({real!r}, run_name="__main__")
shutil.copy({str(labels)!r}, sys.argv[sys.argv.index("-o") + 1])
print({labels.with_suffix(".events").read_text()!r})"""
    )
