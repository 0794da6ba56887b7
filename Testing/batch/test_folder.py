import numpy as np
import pytest

from ParotidSegLib.batch.folder import find_scans, input_files
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.listing import unique_names
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import phantom, voxels


def test_cases_are_image_files_and_folders(ct, masks, labels, tmp_path):
    write_case("pddca", ct, masks, tmp_path, "pt.1")
    write_case("flat-slicer", ct, masks, tmp_path, "b")
    write_case("flat-label-map", ct, masks, tmp_path, "c")
    write_series(ct, tmp_path / "d" / "study")
    for name in ("a.nrrd", "a.nii.gz", "with mask.mhd", ".hidden.nrrd", "__MACOSX/e.nrrd", "out/a/result.nrrd"):
        write(ct, tmp_path / name)
    write(labels, tmp_path / "earlier" / "a" / "labels.nrrd")
    (tmp_path / "Thumbs.db").touch()
    scans = find_scans(tmp_path, exclude=tmp_path / "out")
    assert list(scans) == ["a.nii.gz", "a.nrrd", "b", "c", "d", "pt.1", "with mask"]
    for path in scans.values():
        scan = read_scan(path)
        assert np.array_equal(voxels(scan.image), voxels(ct))
        assert set(scan.files) <= set(input_files(path))
    assert [path.suffix for path in input_files(scans["with mask"])] == [".mhd", ".zraw"]


def test_names_differ_on_a_disk_that_ignores_case():
    choices = [("A", "A.nrrd"), ("a", "a.nrrd"), ("a", "a"), ("a.nrrd-2", "a.nrrd-2"), ("b", "b.mha")]
    assert unique_names(choices) == ["A.nrrd", "a.nrrd-3", "a", "a.nrrd-2", "b"]


def test_a_series_is_one_case_alone_or_beside_others(ct, tmp_path):
    write_series(ct, tmp_path / "p")
    assert find_scans(tmp_path / "p") == {"p": tmp_path / "p"}
    write_series(phantom(1)[0], tmp_path / "p" / "q")
    assert np.array_equal(voxels(read_scan(find_scans(tmp_path / "p")["p"]).image), voxels(ct))


def test_a_folder_without_scans_is_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(ParotidSegError, match=folder.name):
            find_scans(folder)


def test_the_ct_of_a_case_is_told_from_other_images_but_not_from_another_ct(ct, masks, tmp_path):
    write(ct, tmp_path / "patient.nrrd")
    write(masks[1], tmp_path / "Brainstem.nrrd")
    write(ct + 3000, tmp_path / "T1.nii")
    assert read_scan(tmp_path).files == (tmp_path / "patient.nrrd",)
    write(ct, tmp_path / "rescan.mha")
    with pytest.raises(ParotidSegError, match=r"patient\.nrrd and rescan\.mha"):
        read_scan(tmp_path)
