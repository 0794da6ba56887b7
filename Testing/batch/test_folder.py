import sys
import zipfile

import numpy as np
import pytest

from ParotidSegLib.batch.folder import list_batch
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.listing import unique_names
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import phantom, voxels


def read(case):
    return case.read(case.input_files())


def test_cases_are_image_files_and_folders(ct, masks, labels, tmp_path):
    write_case("pddca", ct, masks, tmp_path, "pt.1")
    write_case("flat-slicer", ct, masks, tmp_path, "b")
    write_case("flat-label-map", ct, masks, tmp_path, "c")
    write_series(ct, tmp_path / "d" / "study")
    for name in ("a.nrrd", "a.nii.gz", "with mask.mhd", ".hidden.nrrd", "__MACOSX/e.nrrd", "out/a/result.nrrd"):
        write(ct, tmp_path / name)
    write(labels, tmp_path / "earlier" / "a" / "labels.nrrd")
    (tmp_path / "Thumbs.db").touch()
    listing = list_batch(tmp_path, tmp_path / "out")
    assert [case.name for case in listing.cases] == ["a.nii.gz", "a.nrrd", "b", "c", "d", "pt.1", "with mask"]
    assert list(listing.passed_over) == [".hidden.nrrd", "b.seg.nrrd", "c_labels.mha", "earlier/", "out/"]
    for case in listing.cases:
        assert np.array_equal(read(case).volume.array, voxels(ct))
        assert set(read(case).files) <= set(case.input_files())
    assert [path.suffix for path in listing.cases[-1].input_files()] == [".mhd", ".zraw"]


def test_a_scan_is_a_case_whatever_its_name_suggests(ct, tmp_path):
    names = ("p1", "p1_ROI study", "p1_parotid tumour", "Parotid_R", "mask")
    for name in (*(f"{name}.nii.gz" for name in names), "structures/ct.nrrd", "right parotid/seg.mha"):
        write(ct, tmp_path / name)
    listing = list_batch(tmp_path)
    assert {case.name for case in listing.cases} == {*names, "structures", "right parotid"}
    assert all(np.array_equal(read(case).volume.array, voxels(ct)) for case in listing.cases)


def test_all_else_is_listed_with_its_reason(ct, tmp_path):
    write(ct, tmp_path / "p1.nrrd")
    write(ct, tmp_path / ".p2" / "ct.nrrd")
    write(ct, tmp_path / "p3" / ".ct.nrrd")
    (tmp_path / "p4").mkdir()
    zipfile.ZipFile(tmp_path / "p5.ZIP", "w").close()
    (tmp_path / "p6.tar.gz").touch()
    write(ct, tmp_path / "p7.vtk")
    (tmp_path / "p8").symlink_to(tmp_path / "unmounted")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "._p1.nrrd").touch()
    expected = {
        ".p2/": "hidden",
        "p3/": "hidden",
        "p4/": "empty",
        "p5.ZIP": "unpack",
        "p6.tar.gz": "unpack",
        "p7.vtk": "convert",
        "item-1": "cannot read …: No such file",
        "notes.txt": "document",
    }
    found = {name: one.reason for name, one in list_batch(tmp_path).remainders.items()}
    assert found.keys() == expected.keys()
    assert all(words in found[name] for name, words in expected.items())


def test_what_lies_beside_a_scan_is_counted(ct, labels, tmp_path):
    folder = tmp_path / "p1"
    write_series(ct, folder / "CT")
    write_series(ct, folder / "MR", slices=[0, 1, 2], Modality="MR")
    write(ct, folder / "rescan.nrrd")
    write(labels, folder / "labels.nrrd")
    write(ct, folder / "CT" / ".old" / "ct.nrrd")
    (folder / "week2.zip").touch()
    (case,) = list_batch(tmp_path).cases
    assert case.unread(read(case), tmp_path / "out") == [
        "passed over beside the scan: other DICOM (3), contours (1), another image (1), unread .zip file (1), "
        "hidden file or folder (1)"
    ]


def test_ten_times_the_files_take_ten_times_the_calls(ct, labels, tmp_path):
    scan, contours = (write(image[:4, :4, :4], tmp_path / "one.nrrd").read_bytes() for image in (ct, labels))

    def calls(count):
        folder, made = tmp_path / str(count), []
        folder.mkdir()
        for number in range(count):
            (folder / f"p{number}.nrrd").write_bytes(scan)
            (folder / f"p{number}_labels.nrrd").write_bytes(contours)
            (folder / f"p{number}.json").touch()
        sys.setprofile(lambda *_: made.append(None))
        try:
            listing = list_batch(folder)
        finally:
            sys.setprofile(None)
        assert (len(listing.cases), len(listing.passed_over)) == (count, 2 * count)
        return len(made)

    assert calls(300) < 13 * calls(30)


def test_names_differ_on_a_disk_that_ignores_case():
    choices = [("A", "A.nrrd"), ("a", "a.nrrd"), ("a", "a"), ("a.nrrd-2", "a.nrrd-2"), ("b", "b.mha")]
    assert unique_names(choices) == ["A.nrrd", "a.nrrd-3", "a", "a.nrrd-2", "b"]


def test_a_series_is_one_case_alone_or_beside_others(ct, tmp_path):
    write_series(ct, tmp_path / "p")
    assert [case.name for case in list_batch(tmp_path / "p").cases] == ["p"]
    write_series(phantom(1)[0], tmp_path / "p" / "q")
    write_series(phantom(2)[0], tmp_path / "p", name="later{}.dcm")
    cases = {case.name: case for case in list_batch(tmp_path / "p").cases}
    for name, image in {"p": ct, "q": phantom(1)[0], "p-2": phantom(2)[0]}.items():
        assert np.array_equal(read(cases[name]).volume.array, voxels(image))
        assert len(cases[name].input_files()) == image.GetDepth()


def test_a_folder_without_scans_is_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(ParotidSegError, match=folder.name):
            list_batch(folder)


def test_the_ct_of_a_case_is_told_from_other_images_but_not_from_another_ct(ct, masks, tmp_path):
    write(ct, tmp_path / "patient.nrrd")
    write(masks[1], tmp_path / "Brainstem.nrrd")
    write(ct + 3000, tmp_path / "T1.nii")
    assert read_scan(tmp_path).files == (tmp_path / "patient.nrrd",)
    write(ct, tmp_path / "rescan.mha")
    with pytest.raises(ParotidSegError, match=r"patient\.nrrd and rescan\.mha"):
        read_scan(tmp_path)
