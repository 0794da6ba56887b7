from datetime import datetime, timedelta

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.labels import check_format, read_labels, write_labels
from ParotidSegLib.io.scan import read_scan, scan_from_image
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import segmentation, write
from Testing.synthetic.dicom import PATIENT_NAME, write_series
from Testing.synthetic.volumes import dice, geometry, like, on_grid, voxels

LEFT, RIGHT = Side
OUTPUTS = ["a.nrrd", "a.nii", "a.nii.gz", "a.mha", "a.seg.nrrd", "rs.dcm", "seg.dcm"]


@pytest.fixture
def scan(ct, tmp_path):
    write_series(ct, tmp_path / "ct")
    return read_scan(tmp_path / "ct")


@pytest.fixture
def ragged(labels):
    """Glands with a hole, an island of one voxel, and a voxel in the scan's corner."""
    array = voxels(labels)
    array[9:12, 16:19, 32:34], array[3, 5, 40], array[0, 0, 0] = 0, 1, 2
    return like(array, labels)


@pytest.mark.parametrize("sides", [(1, 2), (2,)])
@pytest.mark.parametrize("name", OUTPUTS)
def test_every_format_gives_back_the_same_labels(scan, ragged, tmp_path, name, sides, highdicom_if):
    highdicom_if(name == "seg.dcm")
    expected = voxels(ragged) * np.isin(voxels(ragged), sides)
    path = tmp_path / "Zoë 患者" / name
    write_labels(path, like(expected, ragged), scan, dicom_seg=name == "seg.dcm")
    assert np.array_equal(voxels(read_labels(path, scan)), expected)
    assert list(path.parent.iterdir()) == [path]
    if path.suffix != ".dcm":
        assert geometry(sitk.ReadImage(path)) == pytest.approx(geometry(scan.image), abs=1e-4)


def test_a_segmentation_has_names_colours_and_terminology(scan, labels, tmp_path):
    write_labels(tmp_path / "a.seg.nrrd", labels, scan, names={RIGHT: "耳下腺"})
    field = sitk.ReadImage(tmp_path / "a.seg.nrrd").GetMetaData
    assert [field("Segment0_Name"), field("Segment1_Name"), field("Segment1_LabelValue")] == [
        "Parotid_L",
        "耳下腺",
        "2",
    ]
    assert [round(255 * float(channel)) for channel in field("Segment1_Color").split()] == list(RIGHT.colour)
    index_to_ras = "-1.5;0.0;0.0;31.7;0.0;-2.0;0.0;40.3;0.0;0.0;2.5;102.4;0;0;0;1;"
    assert f"|{index_to_ras}0;43;0;35;0;19;|" in field("Segmentation_ConversionParameters")
    assert RIGHT.terminology in field("Segment1_Tags")
    assert np.array_equal(voxels(read_labels(tmp_path / "a.seg.nrrd", scan)), voxels(labels))
    assert labels.GetMetaDataKeys() == ()


def test_edited_segments_on_another_grid_are_placed_in_the_patient(scan, masks, labels, tmp_path):
    turned = {side.structure_name: sitk.DICOMOrient(masks[side], "IRA") for side in (RIGHT, LEFT)}
    for path in (write(segmentation(turned), tmp_path / "a.seg.nrrd"), write(labels[3:, 4:, 2:], tmp_path / "a.nrrd")):
        assert np.array_equal(voxels(read_labels(path, scan)), voxels(labels))
    with pytest.raises(ParotidSegError, match="no parotid gland"):
        read_labels(write(labels * 2, tmp_path / "other.nrrd"), scan)


@pytest.mark.parametrize(
    "options", [{}, {"position": "FFP"}, {"tilt_degrees": 12}, {"slices": [0, 3, 5, 6, 7, 8, 10, 12, 13, 14, 15, 19]}]
)
def test_contours_lie_on_the_slices_that_they_refer_to(ct, labels, tmp_path, options, highdicom_if):
    slices = {item.SOPInstanceUID: item for item in write_series(ct, tmp_path / "ct", **options)}
    scan = read_scan(tmp_path / "ct")
    labels = on_grid(labels, scan.image)
    write_labels(tmp_path / "rs.dcm", labels, scan)
    written = pydicom.dcmread(tmp_path / "rs.dcm")
    contours = [contour for roi in written.ROIContourSequence for contour in roi.ContourSequence]
    for contour in contours:
        item = slices[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
        points = np.reshape(contour.ContourData, (contour.NumberOfContourPoints, 3))
        normal = np.cross(*np.reshape(item.ImageOrientationPatient, (2, 3)))
        assert np.abs((points - item.ImagePositionPatient) @ normal).max() < 0.001
        assert max(len(str(value)) for value in contour.ContourData) <= 16
    assert dice(read_labels(tmp_path / "rs.dcm", scan), labels) > 0.93
    highdicom_if()
    write_labels(tmp_path / "seg.dcm", labels, scan, dicom_seg=True)
    assert dice(read_labels(tmp_path / "seg.dcm", scan), labels) > 0.93


@pytest.mark.parametrize("dicom_seg", [False, True])
@pytest.mark.parametrize("name", ["Parotid_R", "Околоушная П"])
def test_dicom_keeps_the_patient_and_the_users_text(scan, labels, tmp_path, name, dicom_seg, highdicom_if):
    highdicom_if(dicom_seg)
    write_labels(tmp_path / "a.dcm", labels, scan, names={RIGHT: name}, dicom_seg=dicom_seg)
    written, source = pydicom.dcmread(tmp_path / "a.dcm"), pydicom.dcmread(scan.files[0])
    for keyword in ("PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert written.get(keyword) == source.get(keyword)
    assert written.PatientName == PATIENT_NAME
    assert written.SeriesInstanceUID != source.SeriesInstanceUID
    assert datetime.now() - datetime.strptime(written.SeriesDate + written.SeriesTime, "%Y%m%d%H%M%S") < timedelta(
        hours=2
    )
    if dicom_seg:
        assert [segment.SegmentLabel for segment in written.SegmentSequence] == ["Parotid_L", name]
    else:
        assert [roi.ROIName for roi in written.StructureSetROISequence] == ["Parotid_L", name]
        assert [roi.RTROIInterpretedType for roi in written.RTROIObservationsSequence] == ["ORGAN", "ORGAN"]


@pytest.mark.parametrize(("dicom_seg", "kind"), [(False, "RTStructureSet"), (True, "Segmentation")])
def test_dciodvfy_finds_no_error(scan, ragged, tmp_path, run, dicom_seg, kind, highdicom_if):
    highdicom_if(dicom_seg)
    write_labels(tmp_path / "a.dcm", ragged, scan, dicom_seg=dicom_seg)
    report = run("dciodvfy", tmp_path / "a.dcm").splitlines()
    assert kind in report
    assert [line for line in report if "Error" in line] == []


def test_plastimatch_reads_our_structure_set(scan, ragged, tmp_path, run):
    write_labels(tmp_path / "rs.dcm", ragged, scan)
    source = ["--input", tmp_path / "rs.dcm", "--referenced-ct", tmp_path / "ct"]
    run("plastimatch", "convert", *source, "--output-prefix", tmp_path / "masks", "--prefix-format", "nrrd")
    for side in Side:
        theirs = sitk.ReadImage(tmp_path / "masks" / f"{side.structure_name}.nrrd")
        assert dice(on_grid(theirs, ragged), ragged == side.value) >= 0.995


def test_we_read_plastimatchs_structure_set(ct, labels, masks, tmp_path, run):
    for side, mask in masks.items():
        write(mask, tmp_path / "masks" / f"{side.structure_name}.mha")
    source = ["--input", write(ct, tmp_path / "ct.mha"), "--input-prefix", tmp_path / "masks"]
    run("plastimatch", "convert", *source, "--output-dicom", tmp_path / "dicom")
    (structures,) = (tmp_path / "dicom").glob("rtss*")
    assert np.array_equal(voxels(read_labels(structures, read_scan(tmp_path / "dicom"))), voxels(labels))


def test_what_cannot_be_written_is_refused_early(ct, tmp_path, monkeypatch):
    for name, fault in {"a.png": "unknown extension", "a.mhd": "unknown extension", "a.dcm": "not DICOM"}.items():
        with pytest.raises(ParotidSegError, match=fault):
            check_format(tmp_path / name, scan_from_image(ct))
    write_series(ct, tmp_path, FrameOfReferenceUID="")
    with pytest.raises(ParotidSegError, match="no FrameOfReferenceUID"):
        check_format(tmp_path / "a.dcm", read_scan(tmp_path))
    monkeypatch.setattr("ParotidSegLib.io.labels.find_spec", lambda name: None)
    with pytest.raises(ParotidSegError, match="needs highdicom"):
        check_format(tmp_path / "a.dcm", dicom_seg=True)


@pytest.mark.parametrize("name", ["", "a\\b", "a\nb", "x" * 65, "parotid_r"])
def test_names_that_would_not_survive_are_refused(scan, labels, tmp_path, name):
    with pytest.raises(ParotidSegError, match="name"):
        write_labels(tmp_path / "a.dcm", labels, scan, names={LEFT: name})


@pytest.mark.parametrize("name", ["RT PAROTID", "Parotide D", "Parotid_R_AI"])
def test_a_gland_cannot_be_named_as_the_other(scan, labels, tmp_path, name):
    with pytest.raises(ParotidSegError, match="says right, so it cannot be the left gland's"):
        write_labels(tmp_path / "a.dcm", labels, scan, names={LEFT: name})
