"""Adding the glands to a copy of a structure set."""

import copy
import os
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.dicom.existing_set import choose_set
from ParotidSegLib.io.labels import read_labels, write_labels
from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.io.structures.label_file import read_glands
from ParotidSegLib.sides import Side
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import dataset, merge_frames, outlines, save, structure_set, write_series
from Testing.synthetic.results import as_result, edited
from Testing.synthetic.structure_sets import (
    ODD_NAME,
    SYNTAXES,
    as_file,
    clinical_set,
    encode,
    unknown_sequence,
    write_set,
)
from Testing.synthetic.volumes import dice, like, on_grid, voxels, whole_masks

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")  # About the odd values that the tests look at.

LEFT, RIGHT = Side
ROI_SEQUENCES = ("StructureSetROISequence", "ROIContourSequence", "RTROIObservationsSequence")
CHANGED = {
    *(
        f"{start}{end}"
        for start in ("InstanceCreation", "Series", "StructureSet", "Review")
        for end in ("Date", "Time")
    ),
    *("SOPInstanceUID", "SeriesInstanceUID", "SeriesDescription", "StructureSetLabel", "InstanceCreatorUID"),
    *("ApprovalStatus", "ReviewerName", "PredecessorStructureSetSequence", "ContributingEquipmentSequence"),
    "ReferencedFrameOfReferenceSequence",
}


@pytest.fixture
def series(ct, tmp_path):
    return write_series(ct, tmp_path / "p1")


@pytest.fixture
def scan(series, tmp_path):
    return read_scan(tmp_path / "p1")


@pytest.fixture
def result(labels, scan):
    return as_result(labels, scan)


@pytest.fixture
def add(result, scan, tmp_path):
    """Adds the result to a set, given as a path, a dataset or bytes, and returns the copy."""

    def add(original, name="new.dcm", **options):
        if isinstance(original, bytes):
            (path := tmp_path / "RS.dcm").write_bytes(original)
        else:
            path = save(original, tmp_path / "RS.dcm") if isinstance(original, pydicom.Dataset) else original
        before = path.read_bytes()
        write_labels(tmp_path / name, result, scan, add_to=path, **options)
        assert path.read_bytes() == before
        return pydicom.dcmread(tmp_path / name)

    return add


def names(drawn):
    return [roi.ROIName for roi in drawn.StructureSetROISequence]


def assert_holds_all_of(new, original):
    new, original = (pydicom.dcmread(path, force=True) for path in (new, original))
    for tag in {*original.keys(), *new.keys()}:
        keyword = pydicom.datadict.keyword_for_tag(tag)
        if keyword in ROI_SEQUENCES:
            assert list(new[tag].value)[:-2] == list(original.get(keyword, []))
        elif keyword not in CHANGED:
            assert new[tag] == original[tag]


def listed_images(drawn):
    (frame,) = drawn.ReferencedFrameOfReferenceSequence
    (study,) = frame.RTReferencedStudySequence
    (series,) = study.RTReferencedSeriesSequence
    return [(one.ReferencedSOPInstanceUID, one.get("ReferencedFrameNumber")) for one in series.ContourImageSequence]


def our_images(drawn):
    images = [c.ContourImageSequence[0] for roi in drawn.ROIContourSequence[-2:] for c in roi.ContourSequence]
    return {(image.ReferencedSOPInstanceUID, image.get("ReferencedFrameNumber")) for image in images}


@pytest.mark.parametrize("delimited", [False, True])
@pytest.mark.parametrize("header", ["true", "none"])
@pytest.mark.parametrize("name", SYNTAXES)
def test_every_structure_keeps_its_bytes(series, scan, labels, add, tmp_path, name, header, delimited):
    syntax, drawn = SYNTAXES[name], clinical_set(series, points=2500 if delimited else 4)
    body = encode(drawn, syntax, delimited=delimited)
    assert len(body) > 0xFFFF * delimited
    new = add(as_file(body, syntax) if header == "true" else body)
    content = (tmp_path / "new.dcm").read_bytes()
    kept = [item for keyword in ROI_SEQUENCES for item in drawn[keyword]] + [drawn.group_dataset(0x3263)]
    for item in kept:
        assert encode(item, syntax, delimited=delimited) in content
    assert ODD_NAME in content
    assert new.file_meta.TransferSyntaxUID == (SYNTAXES["explicit"] if name == "deflated" else syntax)
    assert new.file_meta.MediaStorageSOPInstanceUID == new.SOPInstanceUID
    assert_holds_all_of(tmp_path / "new.dcm", tmp_path / "RS.dcm")
    assert np.array_equal(voxels(read_labels(tmp_path / "new.dcm", scan)), voxels(labels))


def test_what_archives_and_old_systems_do_to_a_file_is_no_obstacle(series, scan, labels, add, tmp_path):
    explicit, drawn = SYNTAXES["explicit"], clinical_set(series)
    rois = unknown_sequence(0x30060020, drawn.StructureSetROISequence)
    private = unknown_sequence(0x32651001, [copy.deepcopy(drawn.StructureSetROISequence[1])])
    lengths = [b"\x06\x30\0\0UL\4\0\1\0\0\0", b"\x65\x32\0\0UL\4\0\1\0\0\0"]
    parts = [
        drawn[:0x30060000],
        lengths[0],
        drawn[0x30060000:0x30060020],
        rois,
        drawn[0x30060021:],
        lengths[1],
        private,
    ]
    add(
        as_file(
            b"".join(one if isinstance(one, bytes) else encode(one, explicit) for one in parts) + bytes(10), explicit
        )
    )
    content = (tmp_path / "new.dcm").read_bytes()
    assert rois[:-8] in content
    assert content.endswith(lengths[1] + private)
    assert lengths[0] not in content, "that group has grown"
    assert np.array_equal(voxels(read_labels(tmp_path / "new.dcm", scan)), voxels(labels))

    lying = as_file(encode(clinical_set(series), SYNTAXES["implicit"]), explicit)
    assert add(lying, "true.dcm").file_meta.TransferSyntaxUID == SYNTAXES["implicit"]


def test_a_contour_of_ours_that_is_too_long_for_explicit_vr_is_whole(ct, tmp_path):
    fine = sitk.Resample(ct, (176, 144, 3), sitk.Transform(), sitk.sitkLinear, ct.GetOrigin(), (0.3711, 0.4817, 2.5))
    series, comb = write_series(fine, tmp_path / "ct"), np.zeros((3, 144, 176), np.uint8)
    comb[1, 5:140, 5:170:4] = comb[1, 5:140:2, 6:170:4] = comb[1, 5, 5:170] = 1
    (tmp_path / "RS.dcm").write_bytes(encode(clinical_set(series), SYNTAXES["explicit"]))
    write_labels(tmp_path / "new.dcm", like(comb, fine), scan := read_scan(tmp_path / "ct"), add_to=tmp_path / "RS.dcm")
    contour = pydicom.dcmread(tmp_path / "new.dcm").ROIContourSequence[-1].ContourSequence[0]
    assert contour.get_item("ContourData").length > 0xFFFF
    assert np.array_equal(voxels(read_labels(tmp_path / "new.dcm", scan)), comb)


def test_the_copy_is_a_new_unapproved_instance_that_names_its_predecessor(series, add, tmp_path):
    drawn = clinical_set(series)
    drawn.update(dataset(SeriesDate="20200101", TimezoneOffsetFromUTC="-1130", SeriesDescription="Targets"))
    drawn.DigitalSignaturesSequence = [dataset(MACIDNumber=1)]
    first = add(drawn)
    second = add(tmp_path / "new.dcm", "newer.dcm")
    for new, old in ((first, drawn), (second, first)):
        assert [one.ReferencedSOPInstanceUID for one in new.PredecessorStructureSetSequence] == [old.SOPInstanceUID]
        assert new.SOPInstanceUID != old.SOPInstanceUID
        assert new.SeriesInstanceUID != old.SeriesInstanceUID
        assert (new.ApprovalStatus, new.Manufacturer) == ("UNAPPROVED", "Acme")
        assert not {"ReviewDate", "ReviewTime", "ReviewerName", "DigitalSignaturesSequence"} & set(new.dir())
        made = datetime.strptime(f"{new.SeriesDate}{new.SeriesTime}-1130", "%Y%m%d%H%M%S%z")
        assert timedelta(0) <= datetime.now(UTC) - made < timedelta(minutes=20)
    assert [first.StructureSetLabel, second.StructureSetLabel] == ["Plan 1+PSeg", "Plan 1+PSeg2"]
    assert first.SeriesDescription == "Targets+PSeg"
    assert names(second)[2:] == ["Parotid_L", "Parotid_R", "Parotid_L^PSeg", "Parotid_R^PSeg"]
    assert names(add(tmp_path / "newer.dcm", "newest.dcm"))[6:] == ["Parotid_L^PSeg2", "Parotid_R^PSeg2"]
    assert_holds_all_of(tmp_path / "newer.dcm", tmp_path / "new.dcm")


@pytest.mark.parametrize(
    ("old", "new"), [("Head and neck 70", "Head and ne+PSeg"), ("頭頸部", "Copy+PSeg"), ("", "Copy+PSeg")]
)
def test_the_label_fits(series, add, old, new):
    drawn = clinical_set(series)
    drawn.StructureSetLabel = old
    assert add(drawn).StructureSetLabel == new


@pytest.mark.parametrize(
    ("theirs", "given", "expected"),
    [
        (["Parotid_L-PTV"], {}, ["Parotid_L", "Parotid_R"]),
        (["PAROTID_LT"], {}, ["Parotid_L^PSeg", "Parotid_R"]),
        (["parotid_r", "PAROTID_R^PSEG"], {}, ["Parotid_L", "Parotid_R^PSeg2"]),
        (["PAROTID_LT"], {LEFT: "AI_Parotid_L"}, ["AI_Parotid_L", "Parotid_R"]),
        (["Glandula parotis links"], {LEFT: "Glandula parotis L"}, ["Glandula pa^PSeg", "Parotid_R"]),
        ([], {LEFT: "ptv", RIGHT: "PTV^PSeg"}, ["ptv^PSeg2", "PTV^PSeg"]),
    ],
)
def test_our_names_are_distinct(series, add, theirs, given, expected):
    assert names(add(clinical_set(series, dict.fromkeys(theirs)), names=given))[2:] == theirs + expected


@pytest.mark.parametrize("charset", [None, "ISO_IR 100", "ISO_IR 192", ["", "ISO 2022 IR 87"], "ISO IR 100"])
def test_the_users_names_survive_in_the_sets_own_character_set(series, add, charset):
    drawn = clinical_set(series)
    drawn.SpecificCharacterSet = charset
    new = add(drawn, names={LEFT: "Parótida I", RIGHT: "耳下腺"})
    assert names(new)[2:] == ["Parótida I", "耳下腺"]
    assert (new.SpecificCharacterSet or None) == charset


@pytest.mark.parametrize(("orphan", "expected"), [(7, [41, 42]), (90, [91, 92]), (2**31 - 1, [1, 2])])
def test_no_number_is_used_twice(series, add, orphan, expected):
    drawn = clinical_set(series)
    drawn.ROIContourSequence.append(dataset(ReferencedROINumber=orphan))
    new = add(drawn)
    assert [roi.ROINumber for roi in new.StructureSetROISequence[2:]] == expected
    assert [roi.ReferencedROINumber for roi in new.ROIContourSequence[3:]] == expected
    observations = [(one.ObservationNumber, one.ReferencedROINumber) for one in new.RTROIObservationsSequence[1:]]
    assert observations == list(zip(expected, expected, strict=True))


@pytest.mark.parametrize("lacking", ["some slices", "slices", "series", "study", "frame", "structures"])
def test_the_copy_lists_each_slice_that_our_contours_are_on(series, add, lacking):
    drawn = structure_set(series, {}) if lacking == "structures" else clinical_set(series)
    frame = drawn.ReferencedFrameOfReferenceSequence[0]
    study = frame.RTReferencedStudySequence[0]
    some = [(one.SOPInstanceUID, None) for one in (series[0], series[10])]
    if lacking == "some slices":
        images = [dataset(ReferencedSOPInstanceUID=image) for image, _ in some]
        study.RTReferencedSeriesSequence[0].ContourImageSequence = images
    elif lacking == "series":
        study.ReferencedSOPInstanceUID, study.RTReferencedSeriesSequence = series[0].StudyInstanceUID, []
    elif lacking == "study":
        del frame.RTReferencedStudySequence
    elif lacking == "frame":
        del drawn.ReferencedFrameOfReferenceSequence
    elif lacking == "structures":
        del drawn.StructureSetROISequence, drawn.ROIContourSequence
    new = add(drawn)
    expected = our_images(new) | set(some) if lacking == "some slices" else {(s.SOPInstanceUID, None) for s in series}
    assert sorted(listed_images(new)) == sorted(expected)


@pytest.mark.parametrize("frames", [None, [1, 10]])
def test_a_set_on_an_enhanced_ct_gains_the_frames_that_it_lacks(series, labels, tmp_path, frames):
    drawn, whole = clinical_set(series), merge_frames(series, tmp_path / "p1" / "ct.dcm")
    image = dataset(ReferencedSOPInstanceUID=whole.SOPInstanceUID, ReferencedFrameNumber=frames)
    study = drawn.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    study.RTReferencedSeriesSequence[0].ContourImageSequence = [image]
    scan = read_scan(whole.filename)
    write_labels(tmp_path / "new.dcm", labels, scan, add_to=save(drawn, tmp_path / "RS.dcm"))
    new = pydicom.dcmread(tmp_path / "new.dcm")
    assert listed_images(new)[1:] == (sorted(our_images(new) - {(whole.SOPInstanceUID, 10)}) if frames else [])
    assert dice(read_labels(tmp_path / "new.dcm", scan), labels) == 1


def test_glands_that_were_added_on_irregular_slices_are_known_as_unedited(ct, labels, tmp_path):
    original = write_set(write_series(ct, tmp_path / "ct", tilt_degrees=12), tmp_path / "RS.dcm")
    scan = read_scan(tmp_path / "ct")
    write_labels(tmp_path / "new.dcm", as_result(on_grid(labels, scan.image), scan), scan, add_to=original)
    assert [gland.awaits_review for gland in read_glands(tmp_path / "new.dcm", scan, {}).glands.values()] == [True] * 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("series", "belongs to series .* but the CT is series"),
        ("frame", "belongs to frame of reference"),
        ("patient", "another patient ID"),
        ("slices", "another series, whose slices"),
        ("no ties", "no series or frame"),
        ("slice", "not an RT Structure Set"),
        ("text", "corrupt"),
        ("cut short", "corrupt"),
        ("cut in a tag", "corrupt"),
        ("cut before the contours", "corrupt"),
    ],
)
def test_a_set_that_is_not_this_scans_or_not_whole_is_refused(series, add, tmp_path, fault, message):
    drawn = series[0] if fault == "slice" else clinical_set(series)
    if fault == "series":
        study = drawn.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
        study.RTReferencedSeriesSequence[0].SeriesInstanceUID = "1.2.3"
    elif fault == "frame":
        drawn = structure_set([dataset(**{e.keyword: e.value for e in series[0]} | {"FrameOfReferenceUID": "1.2"})], {})
    elif fault == "patient":
        drawn.PatientID = "Other"
    elif fault == "slices":
        del drawn.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence
        drawn.ROIContourSequence[0].ContourSequence[0].ContourImageSequence = [dataset(ReferencedSOPInstanceUID="1.2")]
    elif fault == "no ties":
        del drawn[0x30060010:0x30070000]
    body = b"Dear colleague" if fault == "text" else encode(drawn, SYNTAXES["implicit"], delimited=True)
    contours, review = body.find(b"\x06\x30\x39\0"), body.find(b"\x0e\x30\2\0")
    ends = {"cut short": contours + 70, "cut in a tag": review + 3, "cut before the contours": contours}
    with pytest.raises(ParotidSegError, match=message):
        add(body[: ends.get(fault)])
    assert not (tmp_path / "new.dcm").exists()


def test_the_original_is_never_replaced_even_if_it_is_ours(scan, result, tmp_path):
    write_labels(original := tmp_path / "ours.dcm", result, scan)
    os.link(original, tmp_path / "link.dcm")
    before = original.read_bytes()
    for path in (original, tmp_path / "link.dcm", tmp_path / "p1" / ".." / "ours.dcm"):
        with pytest.raises(ParotidSegError, match="never changed"):
            write_labels(path, result, scan, add_to=original)
    assert original.read_bytes() == before


def test_a_copy_gives_way_only_to_a_copy_of_the_same_set_and_is_kept(series, scan, result, add, tmp_path):
    new, original = tmp_path / "new.dcm", write_set(series, tmp_path / "RS.dcm")
    add(original)
    first = new.read_bytes()
    for other in (None, write_set(series, tmp_path / "other.dcm")):
        with pytest.raises(ParotidSegError, match="never replaced"):
            write_labels(new, result, scan, add_to=other)
    assert write_labels(new, result, scan, add_to=original).read_bytes() == first
    for change in ({"ApprovalStatus": "APPROVED"}, {"SOPInstanceUID": uid.generate_uid()}):
        saved = pydicom.dcmread(tmp_path / "new.dcm.1.bak")
        saved.update(dataset(**change))
        saved.save_as(new)
        with pytest.raises(ParotidSegError, match="never replaced"):
            add(original)


def test_in_a_copy_the_clinics_gland_is_the_reference_and_ours_is_not(series, scan, masks, result, add, tmp_path):
    theirs = sitk.BinaryErode(masks[LEFT])
    add(original := write_set(series, tmp_path / "p1" / "RS.dcm", {"PAROTID_LT": outlines(theirs)}), "p1/new.dcm")
    for _ in ("beside the original", "alone"):
        case = read_case(*find_cases(tmp_path / "p1"))
        assert case.structures == {LEFT: "PAROTID_LT"}
        assert dice(whole_masks(case)[LEFT], theirs) == 1
        original = original.replace(tmp_path / "RS.dcm")
    case = read_case(*find_cases(tmp_path / "p1", reviewed=True))
    assert (case.structures, "2 structures may be the left" in case.problems[0]) == ({RIGHT: "Parotid_R"}, True)
    with pytest.raises(ParotidSegError, match=re.escape("“Parotid_L^PSeg”, “PAROTID_LT”")):
        read_labels(tmp_path / "p1" / "new.dcm", scan)

    empty = write_set(series, tmp_path / "template.dcm", {"Parotid_L": None})
    (tmp_path / "p1" / "new.dcm").unlink()
    write_labels(tmp_path / "p1" / "new.dcm", edited(result), scan, add_to=empty)
    assert read_case(*find_cases(tmp_path / "p1")).structures == {LEFT: "Parotid_L^PSeg"}


@pytest.mark.parametrize("algorithm", ["MANUAL", "AUTOMATIC"])
def test_the_clinics_gland_is_never_put_down_to_our_model(series, scan, masks, add, tmp_path, algorithm):
    drawn = clinical_set(series, {"PAROTID_LT": outlines(sitk.BinaryErode(masks[LEFT]))})
    drawn.StructureSetROISequence[2].ROIGenerationAlgorithm = algorithm
    add(drawn)
    write_labels(tmp_path / "a.nii", read_labels(tmp_path / "new.dcm", scan, names={LEFT: "PAROTID_LT"}), scan)
    write_labels(tmp_path / "p1" / "b.dcm", read_labels(tmp_path / "a.nii", scan), scan)
    left, right = pydicom.dcmread(tmp_path / "p1" / "b.dcm").StructureSetROISequence
    assert (left.ROIGenerationAlgorithm, "model= " in left.ROIDescription) == (algorithm, True)
    assert ["ROIGenerationDescription" in roi for roi in (left, right)] == [False, True]
    assert list(read_case(*find_cases(tmp_path / "p1")).glands) == [LEFT]


def test_the_one_current_set_is_chosen(ct, series, scan, result, add, tmp_path):
    def chosen():
        return choose_set(sorted((tmp_path / "p1").iterdir()), scan)

    write_labels(tmp_path / "p1" / "ours.dcm", result, scan)
    write_set(write_series(ct, tmp_path / "p2"), tmp_path / "p1" / "other.dcm")
    assert chosen() is None
    assert save(structure_set(series, {"Body": None}), tmp_path / "p1" / "empty.dcm") == chosen()
    first = save(drawn := clinical_set(series), tmp_path / "p1" / "first.dcm")
    save(drawn, tmp_path / "p1" / "twin.dcm", preamble=False)
    add(first, "p1/copy.dcm")
    assert chosen() == first
    later = clinical_set(series)
    save(later, tmp_path / "p1" / "later.dcm")
    with pytest.raises(ParotidSegError, match="2 structure sets"):
        chosen()
    later.PredecessorStructureSetSequence = [dataset(ReferencedSOPInstanceUID=drawn.SOPInstanceUID)]
    assert save(later, later.filename) == chosen()


@pytest.fixture(params=["Monaco", "Plastimatch"])
def foreign(request, ct, masks, tmp_path, run):
    """A set that another program wrote, with a left parotid of its own, and the folder of its CT."""
    if request.param == "Monaco":
        folder = request.getfixturevalue("data") / "monaco"
        return folder / "RS.dcm", folder
    write(sitk.BinaryErode(masks[LEFT]), tmp_path / "masks" / "Parotid_L.mha")
    write(ct > -500, tmp_path / "masks" / "Body.mha")
    source = ["--input", write(ct, tmp_path / "ct.mha"), "--input-prefix", tmp_path / "masks"]
    run("plastimatch", "convert", *source, "--output-dicom", tmp_path / "dicom")
    return *(tmp_path / "dicom").glob("rtss*"), tmp_path / "dicom"


def test_another_programs_set_comes_back_whole_and_valid(foreign, labels, tmp_path, run):
    (original, folder), new = foreign, tmp_path / "new.dcm"
    scan = read_scan(folder)
    array = np.zeros(scan.volume.grid.shape, np.uint8)
    array[1:4, :36, :44] = voxels(labels)[9:12]
    ours = like(array, scan.image)
    write_labels(new, as_result(ours, scan), scan, add_to=original)
    assert_holds_all_of(new, original)

    def errors(path):
        return {line for line in run("dciodvfy", path).splitlines() if "Error" in line}

    assert "RTStructureSet" in run("dciodvfy", new)
    assert errors(new) <= errors(original)

    grid = write(scan.image, tmp_path / "grid.mha")
    for path, out in ((original, "before"), (new, "after")):
        masks = ["--output-prefix", tmp_path / out, "--prefix-format", "nrrd"]
        run("plastimatch", "convert", "--input", path, "--fixed", grid, *masks)
    before, after = ({p.stem: sitk.ReadImage(p) for p in (tmp_path / out).iterdir()} for out in ("before", "after"))
    assert len(after) == len(before) + 2 > 3
    for name, mask in before.items():
        assert np.array_equal(voxels(after.pop(name)), voxels(mask))
    for side, name in zip(Side, sorted(after), strict=True):
        assert name.startswith(side.structure_name)
        assert dice(after[name], ours == side.value) >= 0.995
