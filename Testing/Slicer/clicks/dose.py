"""The mean dose follows the glands, the dose volume and their transforms."""

import re

import numpy as np
import pydicom
import pytest
import slicer
from host import dicom, user
from scenes import centre_ras, linear_transform, lower_half, paint, segment, write_series

GY_PER_MM = np.array([0.1, -0.05, 0.2])


def load_dose(ct, name="dose", factor=1, slices=40):
    """A ramp on a grid of its own, whose mean over a gland is its value at the gland's centre."""
    bounds = np.zeros(6)
    ct.GetRASBounds(bounds)
    matrix = np.diag([-5.0, 6, 7, 1])
    matrix[:3, 3] = bounds[1], bounds[2], bounds[4] - 20
    ras = np.moveaxis(np.indices((slices, 50, 60))[::-1], 0, -1) @ matrix[:3, :3].T + matrix[:3, 3]
    return slicer.util.addVolumeFromArray((factor * (35 + ras @ GY_PER_MM)).astype(np.float32), matrix, name)


def lines(panel):
    user.settle(panel)
    return panel.results.dose.lines.text


def means_gy(panel):
    return [float(mean) for mean in re.findall(r"mean ([\d.]+) Gy", lines(panel))]


def exact_gy(ct, *masks, shift=0):
    return pytest.approx([35 + (centre_ras(mask, ct) - shift) @ GY_PER_MM for mask in masks], abs=0.06)


def test_the_mean_follows_edits_and_a_moved_dose(panel, ct, instant, expected):
    output, dose = segment(panel), load_dose(ct)
    assert not lines(panel)
    panel.results.dose.selector.setCurrentNode(dose)
    assert means_gy(panel) == exact_gy(ct, expected == 1, expected == 2)
    paint(output, "Parotid_L", corrected := lower_half(expected == 1), ct)
    assert means_gy(panel) == exact_gy(ct, corrected, expected == 2)
    matrix = np.eye(4)
    matrix[:3, 3] = 3, -4, 10
    dose.SetAndObserveTransformNodeID(linear_transform(matrix).GetID())
    assert means_gy(panel) == exact_gy(ct, corrected, expected == 2, shift=matrix[:3, 3])
    dicom.shift_slices(dose, np.tile([0, 0, -5.0], (40, 1)))
    assert means_gy(panel) == exact_gy(ct, corrected, expected == 2, shift=[0, 0, -5])


def test_what_gives_no_mean_says_why(panel, ct, instant, expected):
    segment(panel)
    choose = panel.results.dose.selector.setCurrentNode
    choose(load_dose(ct, slices=10))
    assert lines(panel).count("outside the dose grid") == 2
    assert not means_gy(panel)
    choose(centigray := load_dose(ct, factor=100))
    assert "end its name with the unit" in lines(panel)
    centigray.SetName("dose_cGy")
    assert means_gy(panel) == exact_gy(ct, expected == 1, expected == 2)


def test_a_dose_is_saved_with_the_scene_and_never_passes_to_another_ct(panel, ct, instant, tmp_path):
    segment(panel)
    selector = panel.results.dose.selector
    selector.setCurrentNode(load_dose(ct))
    before = means_gy(panel)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(False)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert means_gy(panel) == before != []
    other = load_dose(panel.inputs.ct.currentNode())
    slicer.mrmlScene.RemoveNode(selector.currentNode())
    assert (selector.currentNode(), lines(panel)) == (None, "")
    selector.setCurrentNode(other)
    user.click(panel.inputs.sample_button)
    assert selector.currentNode() is None


def test_an_rtdose_is_checked_by_its_header(panel, instant, tmp_path):
    ct = dicom.load_series(write_series(tmp_path / "series"), "CT")
    segment(panel)
    dose, header = load_dose(ct, "RTDOSE: one arc 1"), pydicom.dcmread(tmp_path / "series" / "0.dcm")
    header.update({"Modality": "RTDOSE", "DoseUnits": "GY", "DoseType": "PHYSICAL", "DoseSummationType": "PLAN"})
    header.SOPClassUID, header.filename = pydicom.uid.RTDoseStorage, tmp_path / "RD.dcm"
    slicer.dicomDatabase.instances["1.2.3"] = header
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    name = slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMInstanceUIDName()
    hierarchy.SetItemUID(hierarchy.GetItemByDataNode(dose), name, "1.2.3")  # as SlicerRT does
    header.save_as(header.filename)
    hierarchy.SetItemUID(hierarchy.GetItemByDataNode(centigray := load_dose(ct, factor=100)), name, "1.2.3")
    panel.results.dose.selector.setCurrentNode(centigray)
    assert "unlike a plan's total" in lines(panel)
    for change, words in (
        ({}, "Left: mean"),
        ({"DoseSummationType": "BEAM"}, "is a BEAM dose"),
        ({"FrameOfReferenceUID": "1.2.9"}, "another frame of reference"),
    ):
        header.update(change)
        header.save_as(header.filename)
        panel.results.dose.selector.setCurrentNode(None)
        panel.results.dose.selector.setCurrentNode(dose)
        assert words in lines(panel)
