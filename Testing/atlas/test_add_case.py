import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.atlas.add_case import add_case
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import CaseExists, ParotidSegError
from ParotidSegLib.io.scan import read_scan, scan_from_image
from ParotidSegLib.io.structures.label_file import read_glands
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import label_map, phantom, voxels, whole_masks


@pytest.fixture
def add(tmp_path_factory):
    def add(atlas, scan, labels, **options):
        path = write(labels, tmp_path_factory.mktemp("given") / "SECRET.nrrd")
        return add_case(atlas, scan, read_glands(path, scan, {}).glands, **options)

    return add


def test_an_added_case_is_anonymous_and_reads_back_under_any_atlas_names(ct, labels, tmp_path, add):
    write_series(ct, tmp_path / "ct", PatientID="SECRET", PatientName="SECRET^A")
    labels.SetMetaData("note", "SECRET")
    folder = add(tmp_path / "atlas", read_scan(tmp_path / "ct"), labels)
    assert not any(b"SECRET" in path.read_bytes() for path in folder.iterdir())
    case = read_case(*find_cases(tmp_path / "atlas", {Side.LEFT: "Our left"}))
    assert np.array_equal(case.scan.volume.array, voxels(ct))
    assert np.array_equal(voxels(label_map(whole_masks(case))), voxels(labels))


@pytest.mark.parametrize("added_by_0_1_0", [False, True])
def test_the_same_ct_in_any_axis_order_replaces_its_case_only_when_asked(
    ct, masks, labels, tmp_path, add, added_by_0_1_0
):
    folder = add(tmp_path, scan_from_image(ct), labels).rename(tmp_path / "renamed")
    if added_by_0_1_0:
        (folder / "added-by-parotidseg.txt").write_text("0123456789abcdef" * 4 + "\n")
    add(tmp_path, scan_from_image(phantom(1)[0]), labels)
    again, left = scan_from_image(sitk.DICOMOrient(ct, "IAR")), sitk.DICOMOrient(masks[Side.LEFT], "IAR")
    with pytest.raises(CaseExists, match=r"already.*renamed"):
        add(tmp_path, again, left)
    earlier = (folder / "labels.seg.nrrd").read_bytes()
    with pytest.warns(UserWarning, match="kept as labels.seg.nrrd.1.bak"):
        assert add(tmp_path, again, left, replace=True) == folder
    assert (folder / "labels.seg.nrrd.1.bak").read_bytes() == earlier
    assert [list(read_case(case).glands) for case in find_cases(tmp_path)] == [list(Side), [Side.LEFT]]


@pytest.mark.parametrize("form", ["rtstruct", "flat-slicer", "nnunet"])
def test_a_clinics_own_case_is_never_replaced(ct, masks, labels, tmp_path, add, form):
    write_case(form, ct, masks, tmp_path, "theirs")
    with pytest.raises(ParotidSegError, match=r"theirs.*remove that case"):
        add(tmp_path, scan_from_image(ct), labels, replace=True)
