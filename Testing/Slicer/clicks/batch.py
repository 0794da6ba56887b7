"""The Batch section."""

import shutil
from pathlib import Path

import numpy as np
import qt
import SimpleITK as sitk
from host import user
from ParotidSegSlicer.logic import SAMPLE


def test_a_batch_goes_past_a_bad_case_and_resumes(panel, tmp_path, expected, monkeypatch):
    scans, out = tmp_path / "scans", tmp_path / "out"
    scans.mkdir()
    shutil.copy(SAMPLE, scans / "good.nrrd")
    (scans / "bad.nrrd").write_text("not an image")
    panel.batch.box.collapsed = False
    assert user.run(panel, panel.batch.run_button).startswith("Choose the folder")

    user.type_path(panel.batch.scans, scans)
    user.click(panel.batch.out.browse_button, out)
    panel.batch.format.currentText = "mha"
    assert user.run(panel, panel.batch.run_button).startswith("Segmented: 1. Already done: 0. Failed: 1.")
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(out / "good" / "labels.mha")), expected)

    (scans / "bad.nrrd").unlink()
    assert user.run(panel, panel.batch.run_button).startswith("Segmented: 0. Already done: 1. Failed: 0.")
    opened = []
    monkeypatch.setattr(qt.QDesktopServices, "openUrl", opened.append)
    user.click(panel.batch.sheet_button)
    assert Path(opened[0].toLocalFile()).samefile(out / "index.html")
