"""ParotidSeg knows its own files, says who drew each gland, and replaces nobody else's work."""

import hashlib
import io
import json

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.digests import contour_digest
from ParotidSegLib.io.labels import read_labels, write_labels
from ParotidSegLib.io.outputs import keep_if_foreign, marked_png
from ParotidSegLib.io.provenance import FIELD, GlandMark, Mark, Origin, merged
from ParotidSegLib.io.scan import read_scan, scan_from_image
from ParotidSegLib.io.structures.label_file import read_glands
from ParotidSegLib.sides import Side
from ParotidSegLib.volume import Volume
from Testing.synthetic.atlas import segmentation, write
from Testing.synthetic.dicom import outlines, save, structure_set, write_series
from Testing.synthetic.results import MODEL, as_result, edited
from Testing.synthetic.volumes import like, on_grid, phantom, voxels, whole_masks

LEFT, RIGHT = Side
AUTOMATIC, CORRECTED, MANUAL = Origin
FORMATS = ["a.nrrd", "a.nii", "a.nii.gz", "a.mha", "a.seg.nrrd", "rs.dcm", "seg.dcm"]
REASONS = "The scan ends inside the gland. The tissue (-5 HU) is unlike the atlas's glands: look; twice."


def origins(path, scan, **options):
    return [gland.origin for gland in read_glands(path, scan, {}, **options).glands.values()]


@pytest.fixture
def scan(ct, tmp_path):
    write_series(ct, tmp_path / "p1")
    return read_scan(tmp_path / "p1")


@pytest.fixture
def result(labels, scan):
    return as_result(labels, scan)


@pytest.fixture
def store(scan, tmp_path, highdicom_if):
    def store(name, labels, on=scan, **options):
        highdicom_if(name == "seg.dcm")
        write_labels(tmp_path / "p1" / name, labels, on, dicom_seg=name == "seg.dcm", **options)
        return tmp_path / "p1" / name

    return store


def test_a_mark_fits_a_nifti_description_and_splits_by_gland():
    glands = {
        LEFT: GlandMark(AUTOMATIC, "a" * 10, True, REASONS),
        RIGHT: GlandMark(CORRECTED, "c" * 10, is_foreign=True),
    }
    mark = Mark(MODEL, "f" * 12, glands)
    assert len(str(mark)) <= 79
    assert Mark.parse(merged([mark.of(RIGHT).description, "", mark.of(LEFT).description])) == mark
    other = Mark("f" * 12, "", {RIGHT: GlandMark(AUTOMATIC, "")})
    assert Mark.joined([mark.of(LEFT), other]).model == "several"


@pytest.mark.parametrize("name", FORMATS)
def test_the_model_and_its_reasons_reach_each_roi_through_every_format(scan, labels, store, tmp_path, name):
    result = as_result(labels, scan, REASONS)
    write(result, tmp_path / "by-itk.nii")
    exported = store("exported.dcm", edited(read_labels(store(name, result), scan)))
    left, right = pydicom.dcmread(exported).StructureSetROISequence
    reasons = "The model gave reasons, whose text was lost" if ".nii" in name else REASONS
    assert f"[Left before the edit, look twice: {reasons}" in left.ROIDescription
    assert f"[Right, look twice: {reasons}" in right.ROIDescription
    assert left.ROIGenerationDescription == right.ROIGenerationDescription == f"ParotidSeg, model {MODEL}"


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_tells_automatic_corrected_and_manual_apart(scan, labels, result, store, name):
    path = store(name, result)
    assert {gland.mark.model for gland in read_glands(path, scan, {}).glands.values()} == {MODEL}
    assert origins(path, scan) == [AUTOMATIC, AUTOMATIC]
    converted = store("converted.nrrd", read_labels(path, scan))
    assert origins(converted, scan) == [AUTOMATIC, AUTOMATIC]
    assert origins(store(name, edited(read_labels(path, scan))), scan) == [CORRECTED, AUTOMATIC]
    assert origins(store(name, sitk.GrayscaleErode(labels)), scan) == [MANUAL, MANUAL]


def test_labels_that_went_through_numpy_keep_their_origin(scan, result, store):
    array = voxels(read_labels(store("a.nrrd", result), scan))
    array[5, 17, 33] = 0
    assert origins(store("b.nrrd", like(array, result)), scan) == [CORRECTED, AUTOMATIC]


def test_dicom_says_it_in_its_own_terms(result, labels, store):
    def terms(name, labels):
        dataset = pydicom.dcmread(store(name, labels))
        items = dataset.get("StructureSetROISequence") or dataset.SegmentSequence
        return [item.get("ROIGenerationAlgorithm") or item.SegmentAlgorithmType for item in items]

    for name in ("rs.dcm", "seg.dcm"):
        assert terms(name, edited(result)) == ["SEMIAUTOMATIC", "AUTOMATIC"]
        assert terms(name, labels) == ["MANUAL", "MANUAL"]


def test_another_programs_automatic_contour_stays_automatic_and_may_teach(ct, masks, tmp_path):
    theirs = structure_set(write_series(ct, tmp_path / "p1"), {"Parotid_L": outlines(masks[LEFT])})
    theirs.StructureSetROISequence[0].ROIGenerationAlgorithm = "AUTOMATIC"
    scan = read_scan(tmp_path)
    write_labels(tmp_path / "p1/a.nrrd", read_labels(save(theirs, tmp_path / "p1/RS.dcm"), scan), scan)
    assert origins(tmp_path / "p1/a.nrrd", scan) == [AUTOMATIC]
    assert list(read_case(*find_cases(tmp_path)).glands) == [LEFT]


@pytest.mark.parametrize("name", ["rs.dcm", "seg.dcm"])
@pytest.mark.parametrize("options", [{"tilt_degrees": 12}, {"slices": [0, 3, 5, 6, 7, 8, 10, 12, 13, 14, 15, 19]}])
def test_a_result_on_irregular_slices_is_still_known_as_unedited(ct, labels, tmp_path, store, name, options):
    write_series(ct, tmp_path / "irregular", **options)
    scan = read_scan(tmp_path / "irregular")
    path = store(name, as_result(on_grid(labels, scan.volume.to_image()), scan), scan)
    assert origins(path, scan) == [AUTOMATIC, AUTOMATIC]


def test_the_mark_survives_other_programs(scan, masks, result, store, tmp_path):
    loaded = nibabel.load(store("a.nii.gz", result))
    nibabel.save(nibabel.as_closest_canonical(loaded.slicer[2:, 3:, 1:]), tmp_path / "cropped.nii")
    write(sitk.ReadImage(store("a.mha", result)), tmp_path / "converted.nii.gz")
    for name in ("cropped.nii", "converted.nii.gz"):
        assert origins(tmp_path / name, scan) == [AUTOMATIC, AUTOMATIC]

    ours = sitk.ReadImage(store("a.seg.nrrd", result))
    saved = segmentation({"Parotid_R": masks[RIGHT], "Parotid_L": edited(masks[LEFT])})  # As Slicer saves it.
    for number in (0, 1):
        saved.SetMetaData(f"Segment{number}_Tags", ours.GetMetaData(f"Segment{1 - number}_Tags") + "Status:done|")
    assert origins(write(saved, tmp_path / "slicer.seg.nrrd"), scan) == [CORRECTED, AUTOMATIC]


@pytest.mark.parametrize("name", FORMATS)
def test_an_unedited_result_is_no_reference_until_it_is_said_to_be_reviewed(result, store, tmp_path, name):
    store(name, edited(result))
    case = read_case(*find_cases(tmp_path))
    assert list(case.glands) == [LEFT]
    assert "own unedited result" in case.problems[0]
    assert list(read_case(*find_cases(tmp_path, reviewed=True)).glands) == [LEFT, RIGHT]
    (tmp_path / "p1" / "structure-names.txt").write_text("Reviewed = Yes")
    assert list(read_case(*find_cases(tmp_path)).glands) == [LEFT, RIGHT]


def test_a_result_never_stands_in_for_the_clinicians_contour_even_as_a_bare_copy(masks, result, store, tmp_path):
    store("auto.seg.nrrd", result)
    theirs = sitk.BinaryErode(masks[LEFT])
    write(theirs, tmp_path / "p1" / "Parotid_L.nrrd")
    write(masks[RIGHT], tmp_path / "p1" / "Parotid_R.nrrd")
    case = read_case(*find_cases(tmp_path))
    assert {side: voxels(mask).sum() for side, mask in whole_masks(case).items()} == {LEFT: voxels(theirs).sum()}
    assert "2 structures may be the left" in read_case(*find_cases(tmp_path, reviewed=True)).problems[0]


def test_a_result_of_another_scan_is_refused_unless_that_was_a_copy(ct, result, store, tmp_path):
    path = store("a.nrrd", result)
    with pytest.raises(ParotidSegError, match="for another scan"):
        read_labels(path, scan_from_image(phantom(1)[0]))
    assert origins(path, scan_from_image(ct[2:, 1:]), resampled=True) == [AUTOMATIC, AUTOMATIC]
    write(phantom(1)[0], tmp_path / "other" / "img.nrrd")
    path.rename(tmp_path / "other" / "labels.nrrd")
    assert "for another scan" in read_case(*find_cases(tmp_path / "other", reviewed=True)).faults[LEFT]


@pytest.mark.parametrize("slices", [20, 18])
def test_labels_with_the_scans_matrix_in_another_size_are_another_scans(scan, labels, tmp_path, slices):
    labels = labels[:, :, :slices]
    labels.SetSpacing(np.multiply(labels.GetSpacing(), (1.02, 1.02, 1)))
    path = write(labels, tmp_path / "p1" / "labels.nii.gz")
    with pytest.raises(ParotidSegError, match="another scan, as their voxel size shows"):
        read_labels(path, scan)
    assert list(read_case(*find_cases(tmp_path)).faults) == [LEFT, RIGHT]
    assert origins(path, scan, resampled=True) == [MANUAL, MANUAL]


def test_results_of_0_1_0_are_known_by_what_they_left(scan, labels, result, store, tmp_path):
    path = write(labels, tmp_path / "batch" / "labels.nii.gz")
    checksum = hashlib.sha256(hashlib.sha256(path.read_bytes()).digest()).hexdigest()
    (path.parent / "record.json").write_text(json.dumps({"version": "0.1.0", "files": {path.name: checksum}}))
    assert origins(path, scan) == [AUTOMATIC, AUTOMATIC]
    assert origins(write(edited(labels), path), scan) == [CORRECTED, CORRECTED]

    old = pydicom.dcmread(store("rs.dcm", result))
    old.SoftwareVersions = "0.1.0"
    for roi in old.StructureSetROISequence:
        del roi.ROIDescription
    old.save_as(old.filename)
    assert not read_case(*find_cases(tmp_path / "p1")).glands
    old.ApprovalStatus = "APPROVED"
    old.save_as(old.filename)
    assert list(read_case(*find_cases(tmp_path / "p1")).glands) == [LEFT, RIGHT]


def test_a_segmentation_of_0_1_0_teaches_only_in_a_case_that_it_added(ct, masks, tmp_path):
    old = segmentation({side.structure_name: mask for side, mask in masks.items()})
    old.SetMetaData("Segmentation_ConversionParameters", "Reference image geometry|1;0;|The grid of the CT&")
    write(old, write(ct, tmp_path / "img.nrrd").with_name("labels.seg.nrrd"))
    assert not read_case(*find_cases(tmp_path)).glands
    (tmp_path / "added-by-parotidseg.txt").write_text("0" * 64)
    assert list(read_case(*find_cases(tmp_path)).glands) == [LEFT, RIGHT]


@pytest.mark.parametrize("name", FORMATS)
def test_only_an_unedited_result_of_the_same_scan_is_replaced_without_a_copy(ct, labels, result, store, tmp_path, name):
    write_series(phantom(1)[0], tmp_path / "p2")
    other = read_scan(tmp_path / "p2")
    store(name, result)
    store(name, result, names={LEFT: "Ours"})
    expected = [store(name, edited(result)).read_bytes(), store(name, as_result(labels, other), other).read_bytes()]
    store(name, result)
    assert [path.read_bytes() for path in sorted((tmp_path / "p1").glob("*.bak"))] == expected


def test_the_checksum_of_a_png_is_not_read_as_part_of_its_mark():
    marks = [Mark(MODEL[:12], f"{number:012x}") for number in range(50)]
    assert [Mark.parse(marked_png(bytes(33), mark).decode("latin-1")) for mark in marks] == marks


def test_a_preview_is_known_as_ours(scan, result, tmp_path):
    picture, path = io.BytesIO(), tmp_path / "preview.png"
    Image.new("L", (3, 3)).save(picture, "PNG")
    path.write_bytes(marked_png(picture.getvalue(), Mark.parse(result.GetMetaData(FIELD))))
    assert MODEL in Image.open(path).text["Comment"]
    assert keep_if_foreign(path, scan) is None
    assert keep_if_foreign(path, scan_from_image(phantom(1)[0])).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("kind", ["clinical", "bare", "approved", "added to", "slice", "misnamed", "cut short"])
def test_a_dicom_object_that_is_not_ours_alone_is_never_replaced(ct, masks, scan, result, store, tmp_path, kind):
    path, series = store("rs.dcm", result), write_series(ct, tmp_path / "p2")
    dataset = pydicom.dcmread(path)
    if kind == "approved":
        dataset.ApprovalStatus = "APPROVED"
    elif kind == "added to":
        dataset.StructureSetROISequence[1] = structure_set(series, {"GTV": None}).StructureSetROISequence[0]
    else:
        dataset = series[0] if kind == "slice" else structure_set(series, {"Parotid_L": outlines(masks[LEFT])})
    path = save(dataset, path.with_suffix(".nrrd") if kind == "misnamed" else path, preamble=kind != "bare")
    path.write_bytes(before := path.read_bytes()[: 400 if kind == "cut short" else None])
    with pytest.raises(ParotidSegError, match="never replaced"):
        write_labels(path, result, scan)
    assert path.read_bytes() == before


@pytest.mark.parametrize("seed", range(5))
def test_a_contours_digest_ignores_axis_order_but_not_its_place(masks, seed):
    random = np.random.default_rng(seed)
    code = "".join(random.permutation([random.choice(list(pair)) for pair in ("LR", "AP", "SI")]))
    moved = like(np.roll(voxels(masks[LEFT]), 1, seed % 3), masks[LEFT])
    volumes = map(Volume.of_image, (masks[LEFT], sitk.DICOMOrient(masks[LEFT], code), moved))
    first, turned, shifted = (contour_digest(volume, volume.grid) for volume in volumes)
    assert first == turned != shifted
