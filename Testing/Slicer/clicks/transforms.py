"""The worker sees the CT as the patient lies, and the glands overlay it."""

import numpy as np
import pytest
import slicer
import vtk
from host import dicom, user
from scenes import NAMES, PATIENT, centre_ras, dice, labels_of, linear_transform, segment, write_series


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
        in_world = np.zeros(3)
        ct.TransformPointToWorld(centre_ras(expected == value, ct), in_world)
        assert np.linalg.norm(output.GetSegmentCenterRAS(name) - in_world) < 8


def test_missing_slices_at_the_glands_are_a_reason_and_keep_the_case_out_of_the_atlas(panel, tmp_path, expected):
    middle = round(np.argwhere(expected)[:, 0].mean())
    dicom.load_series(write_series(tmp_path / "series", left_out=range(middle - 3, middle + 3)), PATIENT)
    segment(panel)
    assert panel.results.reasons.text.count("Slices are missing") == 2
    assert user.run(panel, panel.results.add_button, tmp_path / "atlas", True).startswith("Slices are missing")
    assert not (tmp_path / "atlas").exists()
