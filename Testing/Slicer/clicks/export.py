"""The RTSTRUCT holds the glands as edited, where the DICOM slices lie."""

import json

import numpy as np
import pydicom
import pytest
import slicer
from host import dicom, user
from scenes import (
    JOINED_NAMES,
    NAMES,
    PATIENT,
    algorithms,
    centre_ras,
    contour_centres_ras,
    linear_transform,
    lower_half,
    mask_of,
    paint,
    segment,
    write_series,
    write_structure_set,
)

REGISTRATION = [[0.96, -0.28, 0, 40], [0.28, 0.96, 0, -25], [0, 0, 1, 70], [0, 0, 0, 1]]


@pytest.fixture
def drawn(panel, tmp_path, expected):
    """A DICOM CT and a segmentation of the user's own."""
    ct = dicom.load_series(write_series(tmp_path / "series"), PATIENT)
    output = panel.inputs.output.addNode("vtkMRMLSegmentationNode")
    output.SetReferenceImageGeometryParameterFromVolumeNode(ct)
    for value, name in NAMES.items():
        paint(output, name, expected == value, ct)
    return ct, output


def test_edits_are_exported_and_a_registration_is_not(panel, tmp_path, expected):
    ct = dicom.load_series(write_series(tmp_path / "series"), PATIENT)
    ct.SetAndObserveTransformNodeID(linear_transform(REGISTRATION).GetID())
    output = segment(panel)
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    assert hierarchy.GetItemLevel(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(output))) == "Study"
    edited = {"Parotid_L": lower_half(expected == 1), "Parotid_R": mask_of(output, "Parotid_R", ct)}
    paint(output, "Parotid_L", edited["Parotid_L"], ct)
    paint(output, "Tumour", np.roll(expected > 0, 20, axis=1) & (expected == 0), ct)
    output.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert output.GetSegmentation().GetNumberOfLayers() == 1, "as after editing or saving"
    output.GetSegmentation().GetSegment("Parotid_R").SetName("Rt parotid")

    message = user.run(panel, panel.results.export_button, tmp_path / "out")
    assert message.startswith("Exported Parotid_L (corrected) and Parotid_R (automatic)")
    for name, centre in contour_centres_ras(tmp_path / "out.dcm").items():
        assert centre == pytest.approx(centre_ras(edited.pop(name), ct), abs=0.5)
    assert not edited
    assert algorithms(tmp_path / "out.dcm") == {"Parotid_L": "SEMIAUTOMATIC", "Parotid_R": "AUTOMATIC"}
    frame = pydicom.dcmread(tmp_path / "out.dcm").ReferencedFrameOfReferenceSequence[0].FrameOfReferenceUID
    assert frame == pydicom.dcmread(tmp_path / "series" / "0.dcm").FrameOfReferenceUID

    written = (tmp_path / "out.dcm").read_bytes()
    assert not user.run(panel, panel.results.export_button, tmp_path / "out", False).startswith("Exported")
    assert (tmp_path / "out.dcm").read_bytes() == written, "nobody agreed to replace it"


def test_a_tilted_uneven_series_under_a_registration(panel, ct, tmp_path, expected):
    lowest = np.argwhere(expected)[:, 0].min()
    series = write_series(tmp_path / "series", tilt_degrees=8, left_out=(lowest - 2, lowest - 4))
    tilted = dicom.load_series(series, PATIENT)
    assert not tilted.GetParentTransformNode().IsLinear()
    tilted.GetParentTransformNode().SetAndObserveTransformNodeID(linear_transform(REGISTRATION).GetID())
    panel.inputs.ct.setCurrentNode(tilted)
    segment(panel)
    assert user.run(panel, panel.results.export_button, tmp_path / "out.dcm").startswith("Exported")
    centres = contour_centres_ras(tmp_path / "out.dcm")
    for value, name in NAMES.items():
        assert centres[name] == pytest.approx(centre_ras(expected == value, ct), abs=1.5)


def test_export_into_a_copy_of_the_plans_structure_set(panel, instant, tmp_path, expected):
    ct = dicom.load_series(series := write_series(tmp_path / "series"), PATIENT)
    original, new = write_structure_set(series, series / "RS"), tmp_path / "new.dcm"
    output, before = segment(panel), original.read_bytes()
    review = [gland | {"reasons": ["The scan ends inside the gland."]} for gland in panel.logic.review(output)]
    output.SetAttribute("ParotidSeg.Review", json.dumps(review))
    paint(output, "Parotid_L", lower_half(expected == 1), ct)
    panel.results.add_to_set.click()

    assert user.run(panel, panel.results.export_button, "") == "", "no set was chosen"
    other = write_structure_set(write_series(tmp_path / "other"), tmp_path / "other.dcm")
    assert "belongs to frame of reference" in user.run(panel, panel.results.export_button, other, new)
    message = user.run(panel, panel.results.export_button, original, new)
    assert message == f"Exported Parotid_L^PSeg (corrected) and Parotid_R (automatic) to {new}, a copy of RS"
    assert list(algorithms(new)) == JOINED_NAMES
    assert contour_centres_ras(new)["Parotid_R"] == pytest.approx(centre_ras(expected == 2, ct), abs=0.5)
    for roi in pydicom.dcmread(new).StructureSetROISequence[2:]:
        assert roi.ROIGenerationDescription.startswith("ParotidSeg, model ")
        assert "look twice: The scan ends inside the gland." in roi.ROIDescription
    assert original.read_bytes() == before


def test_a_ct_that_is_not_from_dicom_says_why(panel, drawn):
    drawn[0].RemoveAttribute("DICOM.instanceUIDs")
    assert "did not come from DICOM" in user.run(panel, panel.results.export_button)


def test_unsafe_exports_are_refused(panel, drawn, tmp_path, expected):
    ct, output = drawn

    def export():
        return user.run(panel, panel.results.export_button, tmp_path / "out.dcm")

    paint(output, "Parotid_R", expected > 0, ct)
    assert "overlap" in export()
    ct.SetOrigin(np.add(ct.GetOrigin(), (0, 0, 1)))
    assert "does not lie where its DICOM slices do" in export()
    (tmp_path / "series" / "3.dcm").unlink()
    assert "not in Slicer's DICOM database" in export()
    output.SetReferenceImageGeometryParameterFromVolumeNode(panel.logic.load_sample())
    assert "another CT" in export()
    assert not (tmp_path / "out.dcm").exists()


def test_glands_left_behind_by_a_later_registration_are_not_exported(panel, instant, tmp_path):
    ct = dicom.load_series(write_series(tmp_path / "series"), PATIENT)
    segment(panel)
    ct.SetAndObserveTransformNodeID(linear_transform(REGISTRATION).GetID())
    assert "no longer under the same transform" in user.run(panel, panel.results.export_button, tmp_path / "out.dcm")
