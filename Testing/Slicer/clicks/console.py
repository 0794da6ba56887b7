"""The logic's calls, the documentation's examples and the self-test."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from host import dicom
from ParotidSegSlicer.logic import SAMPLE
from scenes import (
    JOINED_NAMES,
    NAMES,
    PATIENT,
    algorithms,
    labels_of,
    node_ids,
    paint,
    write_series,
    write_structure_set,
)

import ParotidSegLib
from ParotidSegLib.errors import Cancelled, ParotidSegError
from ParotidSegLib.settings import Settings

ROOT = Path(__file__).resolve().parents[3]


def test_the_library_is_the_one_beside_the_module(panel):
    parent = Path(os.environ.get("LIBRARY_PARENT", ROOT))
    assert Path(ParotidSegLib.__file__).parents[1] == parent
    assert str(ROOT) not in sys.path


def test_the_documented_examples(panel, atlas, tmp_path, monkeypatch, expected):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    shutil.copy(SAMPLE, "scans/head.nrrd")
    dicom.load_series(write_series(tmp_path / "series"), "Planning CT")
    write_structure_set(tmp_path / "series", Path("RS.dcm"))
    names = {"slicer": slicer}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "slicer.md").read_text(), re.DOTALL):
        exec(example, names)

    assert np.array_equal(labels_of(names["glands"], names["ct"]), expected)
    assert np.array_equal(
        sitk.GetArrayFromImage(sitk.ReadImage("results/head/labels.nrrd")) > 0,
        labels_of(names["ours"], names["ct"]) > 0,
    )
    assert list(names["problems"]) == ["case0", "case1", "case2"]
    assert names["counts"]["done"] == 1
    assert min(names["scores"]["mean_dice"].values()) > 0.7
    assert Path(names["scores"]["report"]).is_file()
    assert Path("parotids.dcm").is_file()
    assert list(algorithms("RS-parotids.dcm")) == JOINED_NAMES
    assert (atlas / names["case"]).is_dir()


def test_the_self_test_fails_on_swapped_sides_and_keeps_the_users_nodes(panel, ct, expected, monkeypatch):
    def swapped(_logic, volume):
        output = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        for value, name in NAMES.items():
            paint(output, name, expected == 3 - value, volume)
        return output

    monkeypatch.setattr(type(panel.logic), "segment", swapped)
    with pytest.raises(AssertionError, match="not greater"):
        slicer.selfTests["ParotidSeg"]()
    assert slicer.util.getNodesByClass("vtkMRMLDisplayableNode")[-1] is ct


def test_wrong_calls_are_refused(panel, ct, expected):
    drawn = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    paint(drawn, "Parotid_L", expected == 1, ct)
    empty = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", PATIENT)
    before = node_ids()
    for arguments, message in (
        ({"volume": None}, "choose a CT"),
        ({"volume": empty}, "is empty"),
        ({"output": ct}, "must be a segmentation or a label-map"),
        ({"output": drawn}, "overwrite=True"),
        ({"side": "Links"}, "side must be"),
        ({"model": "m", "atlas": "a"}, "not both"),
        ({"atlas": ""}, "is empty"),
        ({"settings": Settings(method="nlm")}, "need an atlas"),
    ):
        with pytest.raises(ParotidSegError, match=message):
            panel.logic.segment(**{"volume": ct} | arguments)
    assert node_ids() == before


def test_a_call_can_be_cancelled(panel, ct):
    def stop_once_the_worker_reports(event):
        if event["step"] not in ("Starting", "Handing over the CT"):
            raise Cancelled

    panel.logic.on_event = stop_once_the_worker_reports
    before = node_ids()
    with pytest.raises(Cancelled):
        panel.logic.segment(ct)
    assert node_ids() == before


def test_a_cross_validation_with_failed_glands_raises(panel, monkeypatch):
    def finished(*_):
        yield None
        return {"report": "report.html", "mean_dice": {"fusion": 0.4}, "failed": 2}

    monkeypatch.setattr("ParotidSegSlicer.work.cross_validate", finished)
    with pytest.raises(ParotidSegError, match="2 glands failed"):
        panel.logic.cross_validate("atlas", "scores")
