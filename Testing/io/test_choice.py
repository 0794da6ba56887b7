"""Which scan of a folder is read, and what is passed over."""

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from ParotidSegLib.atlas.folder import find_cases
from ParotidSegLib.atlas.reading import read_case, read_case_scan
from ParotidSegLib.errors import ParotidSegError, UsageError
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.dicom import dataset, outlines, save, structure_set, write_series
from Testing.synthetic.volumes import like, phantom, voxels

NO_PLACE = {"ImageOrientationPatient": None, "PixelSpacing": None}
IMAGES = {
    "scout": (3, {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}),
    "dose": (4, {"Modality": "RTDOSE", "SOPClassUID": uid.RTDoseStorage}),
    "MR": (4, {"Modality": "MR", "SOPClassUID": uid.MRImageStorage}),
    "RT image that says CT": (4, {"SOPClassUID": uid.RTImageStorage}),
    "screenshots with positions": (4, {"SOPClassUID": uid.SecondaryCaptureImageStorage}),
    "many captures": (12, {"SOPClassUID": uid.SecondaryCaptureImageStorage, **NO_PLACE}),
    "dose pages": (3, {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}),
    "protocol page": (3, {"ImageType": ["DERIVED", "SECONDARY", "OTHER", "CT_SOM5 PROT"]}),
    "renderings": (12, {"PhotometricInterpretation": "RGB"}),
}
OBJECTS = {
    "plan": (uid.RTPlanStorage, "RTPLAN"),
    "dose report that says CT": (uid.XRayRadiationDoseSRStorage, "CT"),
    "raw data": (uid.RawDataStorage, "CT"),
    "private class": ("1.3.12.2.1107.5.9.1", "CT"),
    "PDF without a modality": (uid.EncapsulatedPDFStorage, None),
    "presentation state": (uid.GrayscaleSoftcopyPresentationStateStorage, "PR"),
    "registration": (uid.SpatialRegistrationStorage, "REG"),
    "directory": (uid.MediaStorageDirectoryStorage, None),
}


@pytest.mark.parametrize("same_series", [False, True])
@pytest.mark.parametrize("kind", IMAGES)
def test_images_that_are_no_ct_slices_are_passed_over(ct, tmp_path, kind, same_series, assert_same):
    first, (count, tags) = write_series(ct, tmp_path)[0], IMAGES[kind]
    series = {"SeriesInstanceUID": first.SeriesInstanceUID} if same_series else {}
    write_series(phantom(1)[0], tmp_path, slices=range(count), name="other{}", **tags, **series)
    assert_same(read_scan(tmp_path), ct)


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects_that_are_no_images_are_passed_over(ct, tmp_path, kind, assert_same):
    sop_class, modality = OBJECTS[kind]
    first = write_series(ct, tmp_path)[0]
    for name in ("index.dcm", "IM0"):
        other = dataset(SOPClassUID=sop_class, SOPInstanceUID="1.3", **({"Modality": modality} if modality else {}))
        save(other, tmp_path / name)
    (tmp_path / "viewer.dat").write_bytes(b"\2\0\xff\xff starts almost as DICOM does")
    assert_same(read_scan(tmp_path), ct)
    assert_same(read_scan(first.filename), ct)


def test_a_slice_of_another_modality_does_not_stand_for_the_ct_beside_it(ct, tmp_path):
    write_series(ct, tmp_path)
    other = write_series(ct, tmp_path, slices=range(3), name="MR{}", **IMAGES["MR"][1])
    with pytest.raises(ParotidSegError, match=r"not a CT.*MR"):
        read_scan(other[0].filename)


def test_one_plane_is_passed_over_only_in_the_same_study(ct, tmp_path, assert_same):
    first = write_series(ct, tmp_path)[0]
    visit = {"PatientID": first.PatientID, "StudyInstanceUID": first.StudyInstanceUID}
    write_series(ct, tmp_path, slices=[4, 4, 4], name="bolus-tracking{}", **visit)
    write_series(ct[:20], tmp_path, slices=[0], name="picture", SeriesInstanceUID=first.SeriesInstanceUID, **visit)
    assert_same(scan := read_scan(tmp_path), ct)
    assert scan.notes == ("images left out because they do not fit the series: 1",)
    write_series(ct, tmp_path, slices=[4], name="stranger")
    with pytest.raises(ParotidSegError, match="several CT series"):
        read_scan(tmp_path)


@pytest.mark.parametrize("patient_id", ["P77", "", "Anonymous"])
@pytest.mark.parametrize(
    "second", [{}, {"slices": [0, 1]}, {"SOPClassUID": uid.SecondaryCaptureImageStorage}], ids=["whole", "short", "SC"]
)
def test_several_series_are_listed_and_a_structure_set_picks_none(ct, tmp_path, patient_id, second):
    old = write_series(ct, tmp_path / "a", PatientID=patient_id, StudyDate="20260101", SeriesDescription="Hals müller")
    save(structure_set(old, {"BODY": []}), tmp_path / "a" / "RS.dcm")
    new = write_series(ct, tmp_path, PatientID=patient_id, SeriesDate="20260122", SeriesDescription="Replan", **second)
    with pytest.raises(ParotidSegError, match="--series") as refusal:
        read_scan(tmp_path)
    message = str(refusal.value)
    assert f"{old[0].SeriesInstanceUID} (number 2, 2026-01-01, Hals *, 20 images)" in message
    assert f"{new[0].SeriesInstanceUID} (number 2, 2026-01-22, Replan, {len(new)} images)" in message
    assert "P77" not in message and "ller" not in message


def test_two_people_are_told_apart_without_their_names(ct, tmp_path):
    alike = {"PatientID": "", "SeriesInstanceUID": "1.2.3"}
    write_series(ct, tmp_path / "a", slices=range(10), PatientName="Smith", **alike)
    write_series(ct, tmp_path / "b", slices=range(10, 20), PatientName="Jones", **alike)
    with pytest.raises(ParotidSegError, match=r"patient 1.*\n.*patient 2") as refusal:
        read_scan(tmp_path)
    assert "Smith" not in str(refusal.value)


def test_what_makes_the_choice_certain(ct, tmp_path, assert_same):
    other = phantom(1)[0]
    first, second = write_series(ct, tmp_path), write_series(other, tmp_path, name="B{}.dcm", SeriesNumber=5)
    on_first = save(structure_set(first, {"BODY": []}), tmp_path / "RS1.dcm")
    on_second = save(structure_set(second, {"BODY": []}), tmp_path / "RS2.dcm")
    assert_same(read_scan(tmp_path, "5"), other)
    assert_same(read_scan(tmp_path, first[0].SeriesInstanceUID, contours=on_second), ct)
    assert_same(read_scan(first[3].filename), ct)
    assert_same(read_scan(on_first), ct)
    assert_same(read_scan(tmp_path, contours=on_second), other)
    with pytest.raises(ParotidSegError, match="no CT series 9"):
        read_scan(tmp_path, "9")


def test_an_atlas_case_keeps_the_series_that_was_drawn_on(ct, masks, tmp_path, assert_same):
    old = write_series(ct, tmp_path / "p" / "old", PatientID="")
    new = write_series(phantom(1)[0], tmp_path / "p" / "new", PatientID="")
    save(structure_set(old, {"Parotid_L": outlines(masks[1])}), tmp_path / "p" / "RS1.dcm")
    save(structure_set(new, {"Parotid_L": None}), tmp_path / "p" / "RS2.dcm")
    assert_same(read_case_scan(*find_cases(tmp_path))[0], ct)


@pytest.mark.parametrize("name", ["low dose.nrrd", "PET_CT_with_mask.nrrd", "parotid low dose.nii"])
def test_a_ct_that_is_named_as_something_else_is_not_passed_over(ct, masks, tmp_path, name, assert_same):
    sitk.WriteImage(ct, tmp_path / name)
    sitk.WriteImage(masks[1], tmp_path / "GTV.nrrd")
    assert_same(read_scan(tmp_path), ct)
    sitk.WriteImage(ct, tmp_path / "ct.nrrd")
    assert_same(read_scan(tmp_path), ct)
    sitk.WriteImage(phantom(1)[0], tmp_path / "ct.nrrd")
    with pytest.raises(ParotidSegError, match="several scans"):
        read_scan(tmp_path)


@pytest.mark.parametrize("other", [sitk.Image([9, 9], sitk.sitkInt16), sitk.Image([9, 9, 9], sitk.sitkVectorFloat32)])
def test_a_picture_or_a_deformation_does_not_spoil_a_case(ct, masks, tmp_path, other):
    (tmp_path / "p1").mkdir()
    for name, image in {"ct.nrrd": ct, "Parotid_L.nrrd": masks[1], "vf.nii.gz": other}.items():
        sitk.WriteImage(image, tmp_path / "p1" / name)
    assert list(read_case(*find_cases(tmp_path)).glands) == [1]


def test_a_structure_set_does_not_stand_for_another_ct_beside_it(ct, tmp_path):
    write_series(ct, tmp_path / "new")
    save(structure_set(write_series(ct, tmp_path / "old"), {"BODY": []}), tmp_path / "new" / "RS.dcm")
    with pytest.raises(ParotidSegError, match="not in its folder"):
        read_scan(tmp_path / "new" / "RS.dcm")


def test_a_series_cannot_be_chosen_in_an_image_file(ct, tmp_path):
    sitk.WriteImage(ct, tmp_path / "ct.nrrd")
    for path in (tmp_path, tmp_path / "ct.nrrd"):
        with pytest.raises(UsageError, match="--series"):
            read_scan(path, "2")


def test_copies_masks_and_doses_beside_dicom_are_passed_over(ct, labels, tmp_path, assert_same):
    write_series(ct, tmp_path)
    sitk.WriteImage(sitk.DICOMOrient(ct, "RAS"), tmp_path / "converted.nii.gz")
    sitk.WriteImage(sitk.Cast(ct[5:, 3:30, 4:], sitk.sitkFloat32), tmp_path / "cropped.nrrd")
    sitk.WriteImage(sitk.Cast(labels, sitk.sitkInt16), tmp_path / "organs.nrrd")
    sitk.WriteImage(like(np.abs(voxels(ct)) / 20, ct), tmp_path / "plan.mha")
    assert_same(read_scan(tmp_path), ct)


@pytest.mark.parametrize("name", ["other.nii.gz", "with_mask.nrrd", "left parotid.nrrd"])
@pytest.mark.parametrize("dicom", [False, True])
def test_another_ct_in_an_image_file_is_never_passed_over(ct, tmp_path, name, dicom, assert_same):
    write_series(ct, tmp_path) if dicom else sitk.WriteImage(ct, tmp_path / "ct.nrrd")
    sitk.WriteImage(phantom(1)[0], tmp_path / name)
    with pytest.raises(ParotidSegError, match=f"several scans.*{name}"):
        read_scan(tmp_path)
    if dicom:
        assert_same(read_scan(tmp_path, "2"), ct)
