import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.labels import read_labels
from ParotidSegLib.io.scan import read_scan, scan_from_image
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import dataset, outlines, save, structure_set, write_segmentation, write_series
from Testing.synthetic.volumes import dice, like, voxels, whole_masks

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
    assert dice(whole_masks(case)[LEFT], masks[LEFT]) == 1
    assert "empty" in case.problems[0]


@pytest.mark.parametrize("kind", ["CLOSED_PLANAR", "CLOSEDPLANAR_XOR"])
def test_holes_stay_empty(ct, masks, tmp_path, kind):
    hollow = voxels(masks[LEFT])
    hollow[8:12, 15:19, 32:35] = 0
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(like(hollow, ct))}, kind)
    assert np.array_equal(voxels(whole_masks(case)[LEFT]), hollow)


def test_fractions_of_a_millimetre_count_on_oblique_slices(ct, masks, tmp_path):
    for image in (ct, masks[LEFT]):
        image.SetSpacing((0.4, 0.3, 0.7))
        image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.4, 0.1, -0.2).GetMatrix())
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(masks[LEFT])}, position=None)
    assert np.array_equal(voxels(whole_masks(case)[LEFT]), voxels(masks[LEFT]))


@pytest.mark.parametrize("drawn", [range(20), [6, 7, 8, 9, 11, 13, 14], [6, 8, 10, 12, 14], [6, 9, 11, 14]])
@pytest.mark.parametrize("slices", [range(20), [0, 2, 5, 6, 7, 8, 9, 11, 13, 14, 15, 19]])
def test_missing_slices_and_sparse_contours_leave_no_stripes(ct, tmp_path, slices, drawn):
    column = np.zeros_like(voxels(ct), np.uint8)
    column[6:15, 10:20, 30:36] = 1
    kept = column * np.isin(np.arange(20), drawn)[:, None, None]
    case = contoured(ct, tmp_path, {"Parotid_L": outlines(like(kept, ct))}, slices=slices)
    assert np.array_equal(voxels(whole_masks(case)[LEFT]), column)


def test_what_is_no_file_of_contours_is_refused_as_such(ct, tmp_path):
    ct_slice, scan = write_series(ct, tmp_path)[0].filename, read_scan(tmp_path)
    for path, fault in {
        ct_slice: "holds no contours",
        tmp_path: "not a file",
        tmp_path / "a.nrrd": "not a file",
    }.items():
        with pytest.raises(ParotidSegError, match=fault):
            read_labels(path, scan)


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
    assert list(case.glands) == [RIGHT]
    assert "“RS1.dcm:Parotid_L”, “RS2.dcm:Parotid_L”" in case.problems[0]
    assert dice(whole_masks(read(tmp_path, {LEFT: "RS2.dcm:Parotid_L"}))[LEFT], masks[LEFT]) == 1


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
    assert [dice(whole_masks(case)[side], masks[side]) for side in Side] == [1, 1]


def split_in_two(structures):
    first = structures.ROIContourSequence[-1]
    second = dataset(ReferencedROINumber=first.ReferencedROINumber, ContourSequence=first.ContourSequence[5:])
    first.ContourSequence = first.ContourSequence[:5]
    structures.ROIContourSequence.insert(0, second)


def share_a_number(structures):
    structures.StructureSetROISequence.insert(0, dataset(ROINumber=5, ROIName="GTVn"))


def with_contour(**elements):
    return lambda structures: structures.ROIContourSequence[-1].ContourSequence[0].update(elements)


def skip_a_wide_band(structures):
    del structures.ROIContourSequence[-1].ContourSequence[3:8]


def draw_only_the_end_beyond_the_middle(structures):
    del structures.ROIContourSequence[-1].ContourSequence[5:-1]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (split_in_two, "2 sets of contours share the ROI number 5"),
        (share_a_number, "GTVn.*share the ROI number 5"),
        (with_contour(ContourGeometricType="OPEN_PLANAR"), "type OPEN_PLANAR"),
        (with_contour(ContourGeometricType="CLOSED_SPLINE"), "type CLOSED_SPLINE"),
        (with_contour(ContourData=[]), "fewer points than it states"),
        (skip_a_wide_band, "slices were skipped"),
        (draw_only_the_end_beyond_the_middle, "slices were skipped"),
    ],
)
def test_a_gland_that_cannot_be_read_whole_is_refused_and_the_other_is_not(ct, masks, tmp_path, change, fault):
    structures = structure_set(
        write_series(ct, tmp_path), {side.structure_name: outlines(masks[side]) for side in Side}
    )
    change(structures)
    path, scan = save(structures, tmp_path / "RS.dcm"), read_scan(tmp_path)
    with pytest.raises(ParotidSegError, match=f"left gland.*{fault}"):
        read_labels(path, scan)
    assert dice(read_labels(path, scan, names={LEFT: "none"}), masks[RIGHT]) == 1


@pytest.mark.parametrize("form", ["RS.dcm", "SEG.dcm", "Parotid_L.nrrd"])
@pytest.mark.parametrize("part", [np.s_[:, :, :13], np.s_[:, :, 7:], np.s_[:36, :, :]])
def test_a_gland_that_the_scan_cuts_off_is_refused(ct, masks, tmp_path, form, part, highdicom_if):
    highdicom_if(form == "SEG.dcm")
    series, path = write_series(ct, tmp_path), tmp_path / form
    if form == "SEG.dcm":
        write_segmentation(series, {"Parotid_L": masks[LEFT]}, path)
    elif form == "RS.dcm":
        save(structure_set(series, {"Parotid_L": outlines(masks[LEFT])}), path)
    else:
        write(masks[LEFT], path)
    with pytest.raises(ParotidSegError, match="left gland lies partly outside the scan"):
        read_labels(path, scan_from_image(ct[part]))
    exactly_enough = np.s_[:39, :, 5:16]
    assert dice(read_labels(path, scan_from_image(ct[exactly_enough])), masks[LEFT][exactly_enough]) == 1


def test_a_seg_is_filled_between_its_frames_and_refused_where_they_are_in_doubt(ct, tmp_path, masks, highdicom_if):
    highdicom_if()
    column, path = np.zeros_like(voxels(ct), np.uint8), tmp_path / "SEG.dcm"
    column[6:15, 10:20, 30:36] = 1
    drawn = like(column * np.isin(np.arange(20), [6, 7, 10, 12, 14])[:, None, None], ct)
    write_segmentation(write_series(ct, tmp_path), {"Parotid_L": drawn, "GTV": masks[RIGHT]}, path)
    scan = read_scan(tmp_path)
    assert np.array_equal(voxels(read_labels(path, scan)), column)
    with pytest.raises(ParotidSegError, match="slices were skipped"):  # In a painted mask, empty means empty.
        read_labels(write(drawn, tmp_path / "Parotid_L.nrrd"), scan)
    for change, fault in {
        lambda seg: seg.SegmentSequence[1].update({"SegmentNumber": 1}): "share the segment number 1",
        lambda seg: seg.PerFrameFunctionalGroupsSequence.pop(0): "differ in number",
        lambda seg: seg.update({"SegmentationType": "HEIGHTMAP"}): "HEIGHTMAP",
    }.items():
        change(seg := pydicom.dcmread(path))
        seg.save_as(tmp_path / "changed.dcm")
        with pytest.raises(ParotidSegError, match=fault):
            read_labels(tmp_path / "changed.dcm", scan)


@pytest.mark.parametrize("lacks", [["ROIContourSequence"], ["ROIContourSequence", "StructureSetROISequence"], []])
def test_an_empty_structure_set_beside_a_good_one_is_passed_over(ct, masks, tmp_path, lacks):
    series = write_series(ct, tmp_path)
    empty = structure_set(series, {"Parotid_L": []})
    for keyword in lacks:
        del empty[keyword]
    save(empty, tmp_path / "RS0.dcm")
    save(structure_set(series, {"Parotid_L": outlines(masks[LEFT])}), tmp_path / "RS1.dcm")
    case = read(tmp_path)
    assert (dice(whole_masks(case)[LEFT], masks[LEFT]), case.problems) == (1, ())


def test_a_case_keeps_the_series_that_was_contoured_whatever_empty_sets_the_others_have(ct, masks, tmp_path):
    other = write_series(ct + 5, tmp_path / "p1" / "a")
    save(structure_set(other, {"Parotid_L": []}), tmp_path / "p1" / "RS0.dcm")
    series = write_series(ct, tmp_path / "p1" / "b")
    save(structure_set(series, {"Parotid_L": outlines(masks[LEFT])}), tmp_path / "p1" / "RS1.dcm")
    assert np.array_equal(read(tmp_path).scan.volume.array, voxels(ct))
