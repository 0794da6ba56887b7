"""Passes and phases within one series, and slices that are missing from it."""

import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.gaps import GAPS_KEY, gaps_as_text, wide_gaps
from ParotidSegLib.io.images.image_file import write_image
from ParotidSegLib.io.scan import read_scan, scan_from_image
from Testing.synthetic.dicom import save, write_series
from Testing.synthetic.volumes import like, voxels

UP = np.array([0.0, 0, 1])


def labelled(image, folder, keyword, values):
    """A series whose slices have these values, from the lowest up."""
    for item, value in zip(write_series(image, folder), values, strict=True):
        setattr(item, keyword, value)
        save(item, item.filename)


def moved_in(ct, slices, pixels):
    hu = voxels(ct)
    hu[slices] = np.roll(hu[slices], pixels, axis=2)
    return like(hu, ct)


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("AcquisitionNumber", [1, 2] * 10),
        ("AcquisitionNumber", [1] * 8 + [2, 1] * 3 + [2] * 6),
        ("AcquisitionNumber", [1] * 8 + [2] * 5 + [1] * 7),
        ("AcquisitionTime", ["101500", "101500", "101700", "101900"] * 5),
        ("TemporalPositionIdentifier", [1, 2] * 10),
        ("InstanceNumber", [1 + n // 2 + 10 * (n % 2) for n in range(20)]),
        ("InstanceNumber", [1 + n // 3 for n in range(20)]),
        ("FrameOfReferenceUID", ["1.2"] * 10 + ["1.3"] * 10),
    ],
    ids=["interleaved", "overlapping", "patched in", "times", "phases", "numbered on", "numbered anew", "set up anew"],
)
def test_passes_that_the_headers_show_are_refused(ct, tmp_path, keyword, values):
    labelled(ct, tmp_path, keyword, values)
    with pytest.raises(ParotidSegError, match="several phases or passes"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("AcquisitionNumber", range(20)),
        ("AcquisitionNumber", [n // 4 for n in range(20)]),
        ("AcquisitionNumber", [2] * 9 + [1, 2] + [1] * 9),
        ("InstanceNumber", [*range(11, 21), *range(10, 0, -1)]),
        ("InstanceNumber", [1] * 20),
    ],
    ids=["one a slice", "axial", "abutting", "ranges in both directions", "anonymised"],
)
def test_one_pass_in_several_parts_is_one_scan(ct, tmp_path, keyword, values, assert_same):
    labelled(ct, tmp_path, keyword, values)
    assert_same(read_scan(tmp_path), ct)


@pytest.mark.parametrize(("slices", "pixels"), [(np.s_[::2], 1), (np.s_[::3], 4), (np.s_[8::2], 2)])
def test_passes_that_only_the_voxels_show_are_refused(ct, tmp_path, slices, pixels):
    write_series(mixed := moved_in(ct, slices, pixels), tmp_path)
    for read in (lambda: read_scan(tmp_path), lambda: scan_from_image(mixed)):
        with pytest.raises(ParotidSegError, match="several phases or passes"):
            read()


def test_a_patient_who_moved_once_is_one_scan(ct, assert_same):
    assert_same(scan_from_image(moved := moved_in(ct, np.s_[10:], 3)), moved)


def without(missing, pitch_mm, count=60):
    return [pitch_mm * n for n in range(count) if n not in missing]


@pytest.mark.parametrize(
    ("heights_mm", "expected"),
    [
        (without([], 5), []),
        (without([20], 5), []),
        (without(range(2, 60, 5), 3), []),
        (without(range(21, 41, 2), 3), []),
        ([*range(30), *range(30, 90, 5)], []),
        ([0, 3, 6, 9, 12, 15, 15.5, 18.5, 21.5, 24.5, 27.5, 30.5], []),
        (without([20, 21], 3), [(57, 66)]),
        (without(range(20, 26), 1), [(19, 26)]),
        (without([20, 22, 40, 41], 1), [(19, 23), (39, 42)]),
        (without([20], 6), [(114, 126)]),
        ([*range(30), *range(30, 60, 5), *range(70, 120, 5)], [(55, 70)]),
    ],
)
def test_which_gaps_are_too_wide(heights_mm, expected):
    gaps = wide_gaps(np.outer(heights_mm, UP), UP)
    assert [(gap.start_mm, gap.end_mm) for gap in gaps] == expected


def test_missing_slices_are_noted_and_their_gaps_survive_an_nrrd(ct, tmp_path):
    write_series(ct, tmp_path / "ct", slices=[n for n in range(20) if n not in (9, 10)])
    scan = read_scan(tmp_path / "ct")
    assert [gap.width_mm for gap in scan.gaps] == pytest.approx([7.5])
    assert scan.notes == ("slices missing from the series, and interpolated: 2; a DICOM result skips them",)
    write_image(tmp_path / "ct.nrrd", scan.volume, {GAPS_KEY: gaps_as_text(scan.gaps)})
    assert read_scan(tmp_path / "ct.nrrd").gaps == scan.gaps
    sitk.WriteImage(ct, tmp_path / "whole.nrrd")
    assert read_scan(tmp_path / "whole.nrrd").gaps == ()
