"""The Batch section."""

import shutil
from pathlib import Path

import numpy as np
import qt
import SimpleITK as sitk
from host import user
from ParotidSegSlicer.logic import SAMPLE
from scenes import JOINED_NAMES, algorithms, write_series, write_structure_set


def test_progress_cancel_and_messages_are_seen_in_whichever_section_was_clicked(panel, ct, worker, tmp_path):
    worker("import time; time.sleep(600)")
    panel.batch.box.collapsed = False
    for field in (panel.batch.scans, panel.batch.out):
        user.type_path(field, tmp_path)
    for button in (panel.batch.run_button, panel.segment_button) * 2:
        user.click(button)
        assert panel.activity.bar.visible
        assert user.run(panel, panel.activity.cancel_button) == "Cancelled."
    user.click(panel.batch.run_button)
    panel.batch.box.collapsed = True
    assert panel.activity.cancel_button.visible, "folding the section does not take Cancel away"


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


def test_a_batch_adds_to_each_structure_set_on_request(open_panel, tmp_path):
    (export := tmp_path / "export").mkdir()
    write_structure_set(write_series(export / "images"), export / "RS.dcm")
    panel = open_panel()
    user.type_path(panel.batch.scans, export)
    user.type_path(panel.batch.out, tmp_path / "out")
    assert not panel.batch.add_to_sets.enabled
    panel.batch.format.currentText = "dcm"
    panel.batch.add_to_sets.click()
    panel = open_panel()
    panel.batch.box.collapsed = False
    assert user.run(panel, panel.batch.run_button).startswith("Segmented: 1.")
    assert list(algorithms(*tmp_path.glob("out/*/labels.dcm"))) == JOINED_NAMES
