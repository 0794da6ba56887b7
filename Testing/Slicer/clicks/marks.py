"""An export says who drew each gland, whatever the scene went through."""

import numpy as np
import pytest
import slicer
from host import dialogs, dicom, user
from scenes import PATIENT, algorithms, load_stored_scene, lower_half, paint, run_plain_command, segment, write_series


@pytest.fixture
def planning(panel, tmp_path):
    return dicom.load_series(write_series(tmp_path / "series"), PATIENT)


@pytest.fixture
def export(panel, tmp_path):
    def click(*answers):
        message = user.run(panel, panel.results.export_button, tmp_path / "out.dcm", *answers)
        assert message.startswith("Exported"), message
        return algorithms(tmp_path / "out.dcm")

    return click


@pytest.mark.parametrize("kind", ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"])
def test_marks_outlive_an_edit_and_a_saved_scene(panel, planning, instant, export, expected, tmp_path, kind):
    output = panel.inputs.output.addNode(kind)
    segment(panel)
    if output.IsA("vtkMRMLSegmentationNode"):
        paint(output, "Parotid_R", lower_half(expected == 2), planning)
    else:
        slicer.util.arrayFromVolume(output)[lower_half(expected == 2)] = 0
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(False)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert export() == {"Parotid_L": "AUTOMATIC", "Parotid_R": "SEMIAUTOMATIC"}


def test_a_gland_drawn_anew_is_manual_and_one_left_out_is_said(panel, planning, instant, export, expected):
    output = segment(panel)
    output.GetSegmentation().RemoveSegment("Parotid_L")
    paint(output, "Lt Parotid", lower_half(expected == 1), planning)
    output.GetSegmentation().GetSegment("Parotid_R").SetName("Parotid_R old")
    assert export() == {"Parotid_L": "MANUAL"}
    assert "The right gland was left out" in panel.activity.status.text


def test_a_scene_of_0_1_0_is_not_taken_for_hand_drawn(panel, planning, export, tmp_path):
    uids = planning.GetAttribute("DICOM.instanceUIDs")
    slicer.mrmlScene.Clear(False)
    load_stored_scene(tmp_path)
    panel.inputs.ct.currentNode().SetAttribute("DICOM.instanceUIDs", uids)
    assert export() == {"Parotid_L": "SEMIAUTOMATIC", "Parotid_R": "AUTOMATIC"}


def test_marks_travel_in_segmentation_files_both_ways(panel, planning, export, expected, tmp_path):
    series, file = tmp_path / "series", tmp_path / "glands.seg.nrrd"
    assert "result" in run_plain_command("segment", series, "-o", file)
    output = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(file))
    panel.inputs.output.setCurrentNode(output)
    paint(output, "Parotid_L", lower_half(expected == 1), planning)
    assert export() == {"Parotid_L": "SEMIAUTOMATIC", "Parotid_R": "AUTOMATIC"}

    panel.inputs.output.setCurrentNode(None)
    output = segment(panel)
    paint(output, "Parotid_R", lower_half(expected == 2), planning)
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(str(file))
    assert storage.WriteData(output)
    event = run_plain_command("export", file, "--scan", series, "-o", tmp_path / "plain.dcm")
    assert event["result"]["origins"] == {"left": "automatic", "right": "corrected"}


def test_a_very_small_gland_is_exported_once_a_clinician_vouches_for_it(panel, planning, instant, export, expected):
    centre = np.argwhere(expected == 1).mean(0).astype(int)
    remnant = np.zeros(expected.shape, bool)
    remnant[tuple(map(slice, centre - 1, centre + 2))] = True
    paint(segment(panel), "Parotid_L", remnant, planning)
    assert export(True)["Parotid_L"] == "SEMIAUTOMATIC"
    assert "Has a clinician reviewed" in dialogs.questions[-1]


def test_swapped_sides_are_refused(panel, planning, instant, tmp_path, expected):
    output = segment(panel)
    for name, value in (("Parotid_L", 2), ("Parotid_R", 1)):
        paint(output, name, expected == value, planning)
    message = user.run(panel, panel.results.export_button, tmp_path / "out.dcm")
    assert message.startswith("The output: ") and "side" in message
    assert not (tmp_path / "out.dcm").exists()
