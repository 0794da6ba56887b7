"""The click on Segment, and the second click."""

import numpy as np
import psutil
import pytest
import slicer
import vtk
from host import dialogs, pictures, user
from scenes import NAMES, PATIENT, centre_ras, labels_of, lower_half, mask_of, node_ids, paint, segment, segment_ids

from ParotidSegLib.sides import Side


def test_one_click_shows_both_glands(panel, expected, monkeypatch):
    assert not panel.segment_button.enabled
    user.click(panel.inputs.sample_button)
    ct = panel.inputs.ct.currentNode()
    ct.SetName(PATIENT)
    ct.GetDisplayNode().SetWindowLevel(2000, 500)
    slicer.util.setSliceViewerLayers(background=None)
    steps, say = set(), panel.activity.say
    monkeypatch.setattr(panel.activity, "say", lambda text, **style: (steps.add(text), say(text, **style)))
    user.click(panel.segment_button)
    assert not panel.segment_button.enabled
    assert user.finish(panel).startswith("Done")
    assert steps - {"", "Starting", "Handing over the CT", panel.activity.status.text}, "the worker's steps are named"

    output = panel.inputs.output.currentNode()
    assert np.array_equal(labels_of(output, ct), expected)
    assert PATIENT not in output.GetName()
    for side in Side:
        entry = vtk.reference("")
        output.GetSegmentation().GetSegment(side.structure_name).GetTag("TerminologyEntry", entry)
        assert entry == side.terminology
        shown_ml = float(panel.results.table.item(side - 1, 1).text().removesuffix(" ml"))
        assert shown_ml == pytest.approx(np.sum(expected == side) * np.prod(ct.GetSpacing()) / 1000, abs=0.06)
        assert 0 < float(panel.results.table.item(side - 1, 3).text()[:4]) <= 1

    assert (ct.GetDisplayNode().GetWindow(), ct.GetDisplayNode().GetLevel()) == (350, 40)
    assert slicer.app.layoutManager().three_d_resets
    views = {name: pictures.slice_picture(name) for name in ("Red", "Green", "Yellow")}
    for name, picture in (views | {"3D": pictures.three_d_picture()}).items():
        red, _, blue = np.moveaxis(np.asarray(picture, int), -1, 0)
        left, right = np.nonzero(blue - red > 100)[1], np.nonzero(red - blue > 100)[1]
        assert left.size, name
        assert name == "Yellow" or right.max() < picture.width / 2 < left.min(), "the patient's left is on the right"

    user.click_cell(panel.results.table, 1)
    sagittal = slicer.app.applicationLogic().GetSliceLogicByLayoutName("Yellow").GetSliceNode()
    assert sagittal.GetSliceToRAS().GetElement(0, 3) == pytest.approx(centre_ras(expected == 2, ct)[0])

    user.click(panel.results.edit_button)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor.node
    assert slicer.util.mainWindow().selected_module == "SegmentEditor"
    assert (editor.GetSegmentationNode(), editor.GetSourceVolumeNode()) == (output, ct)


def test_a_second_run_loses_nothing_without_asking(panel, ct, expected, request):
    output = segment(panel)
    tumour, corrected = np.roll(expected > 0, 2, axis=1), lower_half(expected == 1)
    paint(output, "Tumour", tumour, ct)
    paint(output, "Parotid_L", corrected, ct)
    paint(output, "Node", node := (expected == 1) & ~corrected & ~tumour, ct)
    output.GetSegmentation().CollapseBinaryLabelmaps(False)  # Segments share layers after editing or saving.

    panel.inputs.side.currentText = "right"
    assert segment(panel) is output
    assert not dialogs.questions
    assert panel.results.table.rowCount == 2
    panel.inputs.side.currentText = "both"
    request.getfixturevalue("instant")
    other = segment(panel, False)
    assert other is not output
    assert np.array_equal(labels_of(other, ct), expected)
    assert np.array_equal(mask_of(output, "Parotid_L", ct), corrected)

    panel.inputs.output.setCurrentNode(output)
    assert segment(panel, True) is output
    assert sorted(segment_ids(output)) == ["Node", *NAMES.values(), "Tumour"]
    assert np.array_equal(labels_of(output, ct), expected)
    assert np.array_equal(mask_of(output, "Tumour", ct), tumour)
    assert node.any() and np.array_equal(mask_of(output, "Node", ct), node)

    user.click(panel.segment_button)
    user.wait_during(panel, psutil.Process().children)
    paint(output, "Parotid_L", corrected, ct)
    user.finish(panel)
    assert panel.inputs.output.currentNode() not in (output, other)
    assert "changed or closed during the run" in panel.activity.notes.plainText
    assert np.array_equal(mask_of(output, "Parotid_L", ct), corrected)

    panel.inputs.output.setCurrentNode(output)
    user.click(panel.inputs.sample_button)
    assert panel.inputs.output.currentNode() is None, "another CT does not inherit the result"
    assert panel.results.table.rowCount == 0
    panel.inputs.output.setCurrentNode(output)
    assert panel.inputs.ct.currentNode() is ct


def test_one_side_into_a_label_map(panel, ct, expected):
    output = panel.inputs.output.addNode("vtkMRMLLabelMapVolumeNode")
    panel.inputs.side.currentText = "right"
    assert segment(panel) is output
    assert np.array_equal(slicer.util.arrayFromVolume(output), np.where(expected == 2, 2, 0))
    assert np.allclose(centre_ras(expected, output), centre_ras(expected, ct))
    assert output.GetDisplayNode().GetColorNode().GetColorName(2) == "Parotid_R"
    assert slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode").GetLabelVolumeID() == output.GetID()
    assert panel.results.table.item(0, 0).text() == "Right"

    slicer.util.arrayFromVolume(output)[0, 0, 0] = 7
    user.click(panel.segment_button, False)
    assert "Replace them?" in dialogs.questions[0]
    user.click(panel.activity.cancel_button)
    user.click(panel.inputs.sample_button)
    assert panel.inputs.side.currentText == "both", "the next patient does not inherit the side"


def test_reasons_to_look_twice_are_shown(panel, ct, expected):
    top = round(np.argwhere(expected)[:, 0].mean()) + 4
    slicer.util.updateVolumeFromArray(ct, slicer.util.arrayFromVolume(ct)[:top].astype(np.float32))
    segment(panel)
    assert "look twice" in panel.results.table.item(0, 3).text()
    assert "Left: " in panel.results.reasons.text
    assert panel.results.reasons.visible


def test_a_scan_with_no_head_is_refused(panel):
    slicer.util.addVolumeFromArray(np.full((30, 40, 50), -1000, np.int16), np.diag([4, 4, 4, 1]), PATIENT)
    before = node_ids()
    message = user.run(panel, panel.segment_button)
    assert "head" in message.lower() or "not a ct" in message.lower()
    assert slicer.app.temporaryPath not in message
    assert node_ids() == before
    assert panel.segment_button.enabled


def test_an_output_of_surfaces_is_not_converted(panel, ct):
    sphere = vtk.vtkSphereSource()
    sphere.Update()
    output = panel.inputs.output.addNode("vtkMRMLSegmentationNode")
    output.SetSourceRepresentationToClosedSurface()
    output.AddSegmentFromClosedSurfaceRepresentation(sphere.GetOutput(), "Tumour")
    assert "contours or surfaces" in user.run(panel, panel.segment_button)
    assert len(segment_ids(output)) == 1
