"""What a DICOM result takes over from its CT."""

import shutil
import subprocess

import numpy as np
import pydicom
import pytest

from ParotidSegLib.io.labels import read_labels, write_labels
from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.sides import Side
from Testing.synthetic.dicom import merge_frames, save, write_series
from Testing.synthetic.volumes import dice

TEXT_FIELDS = ("PatientName", "PatientID", "ReferringPhysicianName", "StudyDescription", "IssuerOfPatientID")


@pytest.mark.parametrize("dicom_seg", [False, True])
@pytest.mark.parametrize(
    ("declared", "stored", "name"),
    [
        ("ISO_IR 192", "Muñoz^Ana ".encode("latin-1"), "Parotid_R"),
        ("ISO_IR 192", "Muñoz^Ana ".encode("latin-1"), "Parótida D"),
        ("ISO_IR 100", "Łukasz^Żak".encode(), "Ohrspeicheldrüse"),
        ("ISO_IR 100", "Müller".encode("latin-1"), "Околоушная"),
        (None, "Иванов".encode("cp1251"), "Околоушная"),
        ("ISO_IR 100", b"Smith^Jo^^^=", "耳下腺"),
        (["", "ISO 2022 IR 87"], b"Yamada=\x1b$B;3ED\x1b(B ", "耳下腺"),
        (["", "ISO 2022 IR 87"], "山田表".encode("shift-jis"), "Parotid_R"),
    ],
)
def test_the_patient_has_the_bytes_of_the_ct(ct, labels, tmp_path, declared, stored, name, dicom_seg, highdicom_if):
    highdicom_if(dicom_seg)
    for item in write_series(ct, tmp_path / "ct", slices=range(8, 12), SpecificCharacterSet=declared):
        for keyword in TEXT_FIELDS:
            item.add_new(keyword, "OB", stored)
        save(item, item.filename)
    write_labels(
        tmp_path / "a.dcm",
        labels[:, :, 8:12],
        read_scan(tmp_path / "ct"),
        names={Side.RIGHT: name},
        dicom_seg=dicom_seg,
    )
    written = pydicom.dcmread(tmp_path / "a.dcm")
    assert [written.get_item(keyword).value for keyword in TEXT_FIELDS] == [stored] * len(TEXT_FIELDS)
    if not stored.startswith(b"Smith"):
        assert written.get("SpecificCharacterSet") == declared
    assert (
        written.SegmentSequence[1].SegmentLabel if dicom_seg else written.StructureSetROISequence[1].ROIName
    ) == name


@pytest.mark.parametrize("dicom_seg", [False, True])
def test_a_result_refers_to_the_frames_of_a_multi_frame_ct(ct, labels, tmp_path, dicom_seg, highdicom_if, needs):
    highdicom_if(dicom_seg)
    slices = write_series(ct, tmp_path, slices=np.random.default_rng(0).permutation(20))
    whole = merge_frames(slices, tmp_path / "ct.dcm")
    write_labels(path := tmp_path / "a.dcm", labels, scan := read_scan(whole.filename), dicom_seg=dicom_seg)
    written = pydicom.dcmread(path)
    if dicom_seg:
        drawn = [
            (
                frame.DerivationImageSequence[0].SourceImageSequence[0],
                frame.PlanePositionSequence[0].ImagePositionPatient,
            )
            for frame in written.PerFrameFunctionalGroupsSequence
        ]
    else:
        contours = [contour for roi in written.ROIContourSequence for contour in roi.ContourSequence]
        drawn = [(contour.ContourImageSequence[0], contour.ContourData) for contour in contours]
    assert len(drawn) == 11 + 9
    for image, point in drawn:
        assert (image.ReferencedSOPClassUID, image.ReferencedSOPInstanceUID) == (
            whole.SOPClassUID,
            whole.SOPInstanceUID,
        )
        assert slices[image.ReferencedFrameNumber - 1].ImagePositionPatient[2] == pytest.approx(point[2])
    assert dice(read_labels(path, scan), labels) == 1
    needs(shutil.which("dciodvfy"), "dciodvfy")
    assert b"Error" not in subprocess.run(["dciodvfy", path], capture_output=True).stderr
