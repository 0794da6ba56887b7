"""The worker sees the CT as the patient lies, and the glands overlay it."""

import numpy as np
import pytest
import slicer
import vtk
from host import dicom, user
from scenes import (
    NAMES,
    PATIENT,
    centre_ras,
    contour_centres_ras,
    dice,
    labels_of,
    linear_transform,
    paint,
    run_plain_command,
    segment,
    write_series,
)


def test_a_mirroring_transform_decides_the_sides(panel, ct, expected):
    """The volume is stored mirrored and upside down, and its parent puts it right."""
    flip, matrix = np.array([[-1, 0, 0, 30], [0, 1, 0, 0], [0, 0, -1, 200], [0, 0, 0, 1]]), vtk.vtkMatrix4x4()
    ct.GetIJKToRASMatrix(matrix)
    ct.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(np.linalg.inv(flip) @ slicer.util.arrayFromVTKMatrix(matrix)))
    parent = linear_transform(flip)
    ct.SetAndObserveTransformNodeID(parent.GetID())
    output = segment(panel)
    assert output.GetParentTransformNode() is parent
    assert np.array_equal(labels_of(output, ct), expected)


@pytest.mark.parametrize("kind", ["warp", "shear"])
def test_a_deforming_transform_is_honoured(panel, ct, expected, kind):
    if kind == "shear":
        deformation = linear_transform([[1, 0, 0, 0], [0, 1, 0.15, 25], [0, 0, 1, 0], [0, 0, 0, 1]])
    else:
        middle = centre_ras(expected, ct)
        source, target, spline = vtk.vtkPoints(), vtk.vtkPoints(), vtk.vtkThinPlateSplineTransform()
        for offset in (*np.eye(3) * 120, *np.eye(3) * -120, np.zeros(3)):
            source.InsertNextPoint(middle + offset)
            target.InsertNextPoint(middle + offset + (15, 25 if offset.any() else 31, 0))
        spline.SetBasisToR()
        spline.SetSourceLandmarks(source)
        spline.SetTargetLandmarks(target)
        deformation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
        deformation.SetAndObserveTransformToParent(spline)
    registration = linear_transform([[1, 0, 0, 100], [0, 1, 0, 0], [0, 0, 1, -50], [0, 0, 0, 1]])
    deformation.SetAndObserveTransformNodeID(registration.GetID())
    ct.SetAndObserveTransformNodeID(deformation.GetID())

    output = segment(panel)
    assert output.GetParentTransformNode() is registration, "the Segment Editor can paint there"
    labels = labels_of(output, ct)
    for value, name in NAMES.items():
        assert dice(labels == value, expected == value) > 0.85
        matrix, in_world = vtk.vtkMatrix4x4(), np.zeros(((expected == value).sum(), 3))
        ct.GetIJKToRASMatrix(matrix)
        for (k, j, i), point in zip(np.argwhere(expected == value).tolist(), in_world, strict=True):
            ct.TransformPointToWorld(matrix.MultiplyPoint([i, j, k, 1])[:3], point)
        box_centre = (in_world.min(axis=0) + in_world.max(axis=0)) / 2
        assert np.linalg.norm(output.GetSegmentCenterRAS(name) - box_centre) < 6


@pytest.mark.parametrize(("offsets", "refused"), [((0, 1), True), ((0, -20, -21, -22), False)])
def test_missing_slices_get_the_commands_answer(panel, tmp_path, expected, offsets, refused):
    """Two at the glands are too many. One there is bridged, and a gap below them does no harm."""
    middle = round(np.argwhere(expected)[:, 0].mean())
    series = write_series(tmp_path / "series", left_out=np.add(middle, offsets))
    ct = dicom.load_series(series, PATIENT)
    answer = run_plain_command("segment", series, "-o", tmp_path / "labels.nrrd")
    message = user.run(panel, panel.segment_button)
    assert ("error" in answer) == refused
    assert message.lower().startswith(answer.get("error", "done").lower())
    assert f"and interpolated: {len(offsets)}" in panel.activity.notes.plainText
    if refused:
        output = panel.inputs.output.addNode("vtkMRMLSegmentationNode")
        paint(output, "Parotid_L", expected == 1, panel.logic.load_sample())
        assert panel.inputs.ct.currentNode() is ct
        assert "slices are missing" in user.run(panel, panel.results.add_button, tmp_path / "atlas", True)
        assert not (tmp_path / "atlas").exists()


@pytest.mark.parametrize("tilt_degrees", [0.08, 0.5, -12])
def test_a_sheared_ct_gives_the_straight_ones_glands(panel, ct, expected, tmp_path, tilt_degrees):
    tilted = dicom.load_series(write_series(tmp_path / "series", tilt_degrees), PATIENT)
    assert not tilted.GetParentTransformNode()
    panel.inputs.ct.setCurrentNode(tilted)
    labels = labels_of(segment(panel), ct)
    assert user.run(panel, panel.results.export_button, tmp_path / "out.dcm").startswith("Exported")
    centres = contour_centres_ras(tmp_path / "out.dcm")
    for value, name in NAMES.items():
        assert dice(labels == value, expected == value) >= 0.95
        assert centres[name] == pytest.approx(centre_ras(labels == value, ct), abs=0.2)
