import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.sides import Side
from Testing.synthetic.dicom import outlines, save, structure_set, write_segmentation, write_series
from Testing.synthetic.volumes import dice, like, voxels

LEFT, RIGHT = Side


def read(folder, names=None):
    return read_case(find_cases(folder, names)[0])


def contoured(ct, folder, rois, kind="CLOSED_PLANAR", **options):
    save(structure_set(write_series(ct, folder, **options), rois, kind=kind), folder / "RS.dcm")
    return read(folder)


@pytest.mark.filterwarnings("ignore:Invalid value for VR DS")
def test_only_the_glands_are_parsed_and_by_roi_number(ct, masks, tmp_path):
    left = outlines(masks[LEFT])
    speck, outside, above = left[0][:2], left[3] + [500, 0, 0], left[3] + [0, 0, 500]
    rois = {
        "Left out": None,
        "../Iso/centre": [np.zeros((1, 3))],
        "Broken": [np.full((4, 3), np.nan)],
        "Ohrspeicheldrüse_L": [*left, speck, outside, above, left[0][:1]],
        "Parotid_R": [],
        "Rt parotid": None,
    }
    case = contoured(ct, tmp_path, rois)
    assert case.structures == {LEFT: "Ohrspeicheldrüse_L"}
    assert dice(case.masks[LEFT], masks[LEFT]) == 1
    assert "empty" in case.problems[0]


@pytest.mark.parametrize("kind", ["CLOSED_PLANAR", "CLOSEDPLANAR_XOR"])
def test_holes_stay_empty(ct, masks, tmp_path, kind):
    hollow = voxels(masks[LEFT])
    hollow[8:12, 15:19, 32:35] = 0
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(like(hollow, ct))}, kind)
    assert np.array_equal(voxels(case.masks[LEFT]), hollow)


def test_fractions_of_a_millimetre_count_on_oblique_slices(ct, masks, tmp_path):
    for image in (ct, masks[LEFT]):
        image.SetSpacing((0.4, 0.3, 0.7))
        image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.4, 0.1, -0.2).GetMatrix())
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(masks[LEFT])}, position=None)
    assert np.array_equal(voxels(case.masks[LEFT]), voxels(masks[LEFT]))


@pytest.mark.parametrize("drawn", [range(20), [6, 7, 8, 9, 11, 13, 14], [6, 8, 10, 12, 14], [6, 9, 11, 14]])
@pytest.mark.parametrize("slices", [range(20), [0, 2, 5, 6, 7, 8, 9, 11, 13, 14, 15, 19]])
def test_missing_slices_and_sparse_contours_leave_no_stripes(ct, tmp_path, slices, drawn):
    column = np.zeros_like(voxels(ct), np.uint8)
    column[6:15, 10:20, 30:36] = 1
    kept = column * np.isin(np.arange(20), drawn)[:, None, None]
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(like(kept, ct))}, slices=slices)
    assert np.array_equal(voxels(case.masks[LEFT]), column)


def test_contours_across_the_slices_are_refused(ct, masks, tmp_path):
    with pytest.raises(ParotidSegError, match=r"RS\.dcm is not drawn in the planes"):
        contoured(ct, tmp_path, {"Parotid_L": outlines(sitk.DICOMOrient(masks[LEFT], "PSL"))})


def test_a_structure_set_of_another_series_is_refused_naming_both(ct, masks, tmp_path):
    ours, theirs = write_series(ct, tmp_path / "a"), write_series(ct, tmp_path / "b")
    foreign = structure_set(theirs, {"Parotid_L": outlines(masks[LEFT])})
    save(foreign, tmp_path / "a" / "RS.dcm")
    with pytest.raises(ParotidSegError, match=f"{theirs[0].SeriesInstanceUID}.*{ours[0].SeriesInstanceUID}"):
        read(tmp_path / "a")
    del foreign.ReferencedFrameOfReferenceSequence
    save(foreign, tmp_path / "a" / "RS.dcm")
    with pytest.raises(ParotidSegError, match="different frames of reference"):
        read(tmp_path / "a")


def test_one_name_in_two_structure_sets_is_chosen_by_file(ct, masks, tmp_path):
    series = write_series(ct, tmp_path)
    for name, mask in {"RS1.dcm": sitk.BinaryErode(masks[LEFT]), "RS2.dcm": masks[LEFT]}.items():
        save(structure_set(series, {"Parotid_L": outlines(mask), "Parotid_R": outlines(masks[RIGHT])}), tmp_path / name)
    case = read(tmp_path)
    assert list(case.masks) == [RIGHT]
    assert "“RS1.dcm:Parotid_L”, “RS2.dcm:Parotid_L”" in case.problems[0]
    assert dice(read(tmp_path, {LEFT: "RS2.dcm:Parotid_L"}).masks[LEFT], masks[LEFT]) == 1


@pytest.mark.parametrize("form", ["defined lengths", "undefined lengths", "SEG"])
def test_truncated_contours_are_named(ct, masks, tmp_path, form, highdicom_if):
    highdicom_if(form == "SEG")
    series, path = write_series(ct, tmp_path), tmp_path / "cut.dcm"
    if form == "SEG":
        write_segmentation(series, {"Parotid_L": masks[LEFT]}, path)
    else:
        structures = structure_set(series, {"Parotid_L": outlines(masks[LEFT])})
        for element in structures.iterall():
            element.is_undefined_length = element.VR == "SQ" and form == "undefined lengths"
        save(structures, path)
    whole = path.read_bytes()
    for length in [*range(100, len(whole), len(whole) // 25), len(whole) - 20]:
        path.write_bytes(whole[:length])
        with pytest.raises(ParotidSegError, match=r"cut\.dcm"):
            read(tmp_path)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_every_kind_of_dicom_seg_with_frames_that_end_inside_a_byte(ct, masks, tmp_path, kind, highdicom_if):
    highdicom_if()
    masks = {side: mask[:43, :35] for side, mask in masks.items()}
    named = {"Parotid_R": masks[RIGHT], "Parotid_L": masks[LEFT]}
    write_segmentation(write_series(ct[:43, :35], tmp_path), named, tmp_path / "SEG.dcm", kind=kind)
    case = read(tmp_path)
    assert [dice(case.masks[side], masks[side]) for side in Side] == [1, 1]
