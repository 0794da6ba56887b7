import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.atlas.add_case import add_case
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import read_scan, scan_from_image
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import label_map, phantom, voxels


def test_an_added_case_is_anonymous_and_reads_back_under_any_atlas_names(ct, masks, labels, tmp_path):
    write_series(ct, tmp_path / "ct", PatientID="SECRET", PatientName="SECRET^A")
    scan = read_scan(tmp_path / "ct")
    for image in (labels, scan.image):
        image.SetMetaData("note", "SECRET")
    folder = add_case(tmp_path / "atlas", scan, labels)
    assert not any(b"SECRET" in path.read_bytes() for path in folder.iterdir())
    case = read_case(*find_cases(tmp_path / "atlas", {Side.LEFT: "Our left"}))
    assert np.array_equal(voxels(case.scan.image), voxels(ct))
    assert np.array_equal(voxels(label_map(case.masks)), voxels(labels))


def test_the_same_ct_in_any_axis_order_replaces_its_case_only_when_asked(ct, masks, labels, tmp_path):
    folder = add_case(tmp_path, scan_from_image(ct), labels).rename(tmp_path / "renamed")
    add_case(tmp_path, scan_from_image(phantom(1)[0]), labels)
    again, left = scan_from_image(sitk.DICOMOrient(ct, "IAR")), sitk.DICOMOrient(masks[Side.LEFT], "IAR")
    with pytest.raises(ParotidSegError, match=r"already.*renamed"):
        add_case(tmp_path, again, left)
    assert add_case(tmp_path, again, left, replace=True) == folder
    assert [list(read_case(case).masks) for case in find_cases(tmp_path)] == [list(Side), [Side.LEFT]]


@pytest.mark.parametrize("form", ["rtstruct", "flat-slicer", "nnunet"])
def test_a_clinics_own_case_is_never_replaced(ct, masks, labels, tmp_path, form):
    write_case(form, ct, masks, tmp_path, "theirs")
    with pytest.raises(ParotidSegError, match=r"theirs.*remove that case"):
        add_case(tmp_path, scan_from_image(ct), labels, replace=True)


def test_a_case_that_cannot_teach_is_not_added(ct, labels, tmp_path):
    write_series(ct, tmp_path / "ct", slices=[*range(6), *range(12, 20)])
    with pytest.raises(ParotidSegError, match="slices are missing"):
        add_case(tmp_path / "atlas", read_scan(tmp_path / "ct"), labels)
    with pytest.raises(ParotidSegError, match="empty"):
        add_case(tmp_path / "atlas", scan_from_image(ct), labels * 0)
    assert not (tmp_path / "atlas").exists()
