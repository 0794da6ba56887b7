import re
import shlex
from pathlib import Path

import pytest
import SimpleITK as sitk

from ParotidSegLib import Side, measure
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.labels import read_labels, write_labels
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic import dicom
from Testing.synthetic.archive import zipped
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.doses import HEAD_GRID, dose_image, exact_mean_gy, head_gy, write_rtdose
from Testing.synthetic.heads import head
from Testing.synthetic.reports import files_holding, rows
from Testing.synthetic.volumes import voxels

PRIVATE = "Müller"


@pytest.fixture(scope="module")
def drawn():
    return head(0)


def write_planned(drawn, folder):
    """A DICOM case without its dose. Returns one slice."""
    series = dicom.write_series(drawn[0], folder / PRIVATE, position=None)
    rois = {side.structure_name: dicom.outlines(mask) for side, mask in drawn[1].items()}
    dicom.save(dicom.structure_set(series, rois), folder / f"{PRIVATE} RS.dcm")
    return series[0]


def test_a_row_a_gland_with_the_exact_figures(drawn, tmp_path, command):
    (ct, masks), cases = drawn, tmp_path / "cases"
    write_rtdose(cases / "dicom" / "RD.dcm", write_planned(drawn, cases / "dicom"), head_gy, **HEAD_GRID)
    for form, name, dose in (("pddca", "folder", "folder/dose.nii.gz"), ("flat-masks", "flat", "flat_dose.nrrd")):
        write_case(form, ct, masks, cases, name)
        write(dose_image(ct, head_gy), cases / dose)
    write_case("pddca", ct, {Side.LEFT: masks[Side.LEFT]}, cases, "unplanned")
    code, text, _ = command("measure", cases, "-o", tmp_path / "out")
    assert (code, text.partition(".")[0]) == (0, "Measured 7 glands, 6 with a dose")
    *planned, unplanned = rows(tmp_path / "out" / "measures.csv")
    assert list(unplanned)[:5] == ["case", "side", "volume_ml", "mean_hu", "mean_dose_gy"]
    assert [row["case"] for row in planned] == ["dicom", "dicom", "flat", "flat", "folder", "folder"]
    for row in planned:
        mask = masks[Side[row["side"].upper()]]
        assert float(row["mean_dose_gy"]) == pytest.approx(exact_mean_gy(mask, head_gy), abs=0.01)
        assert float(row["mean_hu"]) == pytest.approx(voxels(ct)[voxels(mask) > 0].mean(), abs=0.01)
        assert float(row["volume_ml"]) == pytest.approx(voxels(mask).sum() * 3.5 * 3.5 * 2.5 / 1000, abs=0.01)
        assert float(row["v30_percent"]) == (100 if row["side"] == "left" else 0)
        assert (row["origin"], row["status"], row["message"]) == ("manual", "ok", "")
    said = [unplanned[column] for column in ("mean_dose_gy", "status", "message")]
    assert said == ["", "no dose", "no right gland was measured"]


def test_each_fault_is_in_its_row_and_names_no_patient(drawn, tmp_path, command):
    (ct, masks), cases, out = drawn, tmp_path / "cases", tmp_path / "out"
    for name, options in {
        "relative": {"DoseUnits": "RELATIVE"},
        "moved": {"FrameOfReferenceUID": "1.2.9"},
        "small": {"centre": (90, 0, 0)},
    }.items():
        slice_ = write_planned(drawn, cases / name)
        write_rtdose(cases / name / f"{PRIVATE} RD.dcm", slice_, head_gy, **HEAD_GRID | options)
    write_case("pddca", ct, {side.other: mask for side, mask in masks.items()}, cases, "swapped")
    (write(ct, cases / "broken" / f"{PRIVATE}.nrrd")).write_text("NRRD0004")
    code, _, notes = command("measure", cases, "-o", out, "--jobs", 2)
    table = {(row["case"], row["side"]): row for row in rows(out / "measures.csv")}
    for key, status, words in (
        (("relative", "left"), "dose refused", "in RELATIVE units"),
        (("moved", "right"), "dose refused", "another frame of reference"),
        (("small", "right"), "no dose", "of the gland lies outside the dose grid"),
        (("swapped", "left"), "left out", "sides swapped"),
        (("broken", ""), "failed", "cannot read"),
    ):
        assert (table[key]["status"], table[key]["mean_dose_gy"]) == (status, "")
        assert words in table[key]["message"]
        assert bool(table[key]["volume_ml"]) == ("dose" in status)
    assert table["small", "left"]["status"] == "ok"
    assert code == 1
    assert PRIVATE in notes
    assert not files_holding(PRIVATE, out)


def test_it_says_who_drew_each_gland_and_prefers_a_clinicians(drawn, tmp_path, command):
    ct, masks = drawn
    scan = read_scan(write(ct, tmp_path / "p1" / "ct.nrrd"))
    command("segment", scan.files[0], "-o", result := tmp_path / "p1" / "labels.seg.nrrd")
    labels = read_labels(result, scan)
    x, y, z = sitk.GetArrayViewFromImage(labels).T.nonzero()
    labels[int(x[-1]), int(y[-1]), int(z[-1])] = 0
    result.unlink()
    write_labels(result, labels, scan)
    assert [row.origin for row in measure(tmp_path)] == ["corrected", "automatic"]
    write(masks[Side.RIGHT], tmp_path / "p1" / "Parotid_R.nrrd")
    right = measure(tmp_path)[1]
    assert (right.origin, "passed over for the other contour" in right.message) == ("manual", True)


def test_the_pages_examples_run_and_an_earlier_table_is_kept(drawn, tmp_path, monkeypatch, command):
    page = (Path(__file__).parents[2] / "docs" / "dose.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    write_case("pddca", *drawn, Path("cases"), "p1")
    write(dose_image(drawn[0], head_gy), Path("cases/p1/dose.nrrd"))
    words = shlex.split(re.search("^parotidseg (.*)", page, re.MULTILINE)[1])
    assert command(*words)[0] == 0
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["left"].mean_dose_gy == pytest.approx(names["rows"][0].mean_dose_gy, abs=3)

    write(dose_image(drawn[0], head_gy) * 50, Path("doses/p2_cGy.nrrd"))
    with pytest.raises(ParotidSegError, match="named after a case"):
        measure("cases", doses="doses")
    Path("doses/p2_cGy.nrrd").rename("doses/p1_cGy.nrrd")
    assert "--overwrite" in command(*words, "--doses", "doses")[2]
    assert command(*words, "--doses", "doses", "--overwrite")[0] == 0
    now, before = (rows(Path("measures", name))[0] for name in ("measures.csv", "measures-earlier-1.csv"))
    assert float(now["mean_dose_gy"]) == pytest.approx(float(before["mean_dose_gy"]) / 2, abs=0.001)


def first_row(cases, **options):
    return measure(cases, notify=lambda text: None, **options)[0]


@pytest.mark.parametrize("is_loose", [False, True])
@pytest.mark.parametrize(
    ("second", "kept", "status", "words"),
    [
        ({"SOPInstanceUID": "1.2.7"}, None, "dose refused", "2 doses that may be the total"),
        ({"FrameOfReferenceUID": "1.2.9"}, None, "ok", "in another frame of reference than the CT (1)"),
        ({}, b"\x20\x00\x0d\x00", "dose refused", "cannot read"),
    ],
)
def test_a_second_rtdose_is_never_passed_over_in_silence(second, kept, status, words, is_loose, drawn, tmp_path):
    slice_ = write_planned(drawn, tmp_path / "p1")
    write_rtdose(tmp_path / "p1" / "RD1.dcm", slice_, head_gy, **HEAD_GRID, SOPInstanceUID="1.2.7")
    write_rtdose(path := tmp_path / ("" if is_loose else "p1") / "RD2.dcm", slice_, **HEAD_GRID, **second)
    if kept:
        path.write_bytes(path.read_bytes().partition(kept)[0])
    row = first_row(tmp_path)
    assert (row.status, words in row.message) == (status, True)


def test_a_dose_that_fits_two_series_is_refused_unless_it_is_given_outright(drawn, tmp_path):
    slice_ = write_planned(drawn, (cases := tmp_path / "cases") / "p1")
    shared = {key: slice_.get(key) for key in ("FrameOfReferenceUID", "PatientID")}
    dicom.write_series(drawn[0] + 3, cases / "p1" / "contrast", **shared)
    for path in (cases / "p1" / "RD.dcm", tmp_path / "p1.dcm"):
        write_rtdose(path, slice_, head_gy, **HEAD_GRID)
    row = first_row(cases)
    assert (row.status, "fits 2 CT series" in row.message) == ("dose refused", True)
    assert first_row(cases, doses=tmp_path).status == "ok"


@pytest.mark.parametrize(
    ("form", "doses", "status"),
    [
        ("flat-masks", {"cases/p1_dose_70Gy.nrrd": 1}, "ok"),
        ("flat-masks", {"cases/p1_dose.nrrd": 0.7, "cases/p1_dose_boost.nrrd": 0.3}, "dose refused"),
        ("pddca", {"cases/p1/dose_gt.nrrd": 1}, "ok"),
        ("pddca", {"cases/p1/dose_parotid_sparing.nrrd": 1}, "ok"),
        ("pddca", {"cases/p1/dose_Gy.nrrd": 100}, "dose refused"),
        ("pddca", {"doses/p1_dose.nrrd": 0.7, "doses/p1_dose_boost.nrrd": 0.3}, "dose refused"),
        ("pddca", {"doses/p1/beams/1.nrrd": 0.3}, "dose refused"),
    ],
)
def test_every_image_that_is_named_as_a_cases_dose_counts(form, doses, status, drawn, tmp_path):
    write_case(form, *drawn, tmp_path / "cases", "p1")
    for name, factor in doses.items():
        write(dose_image(drawn[0], head_gy) * factor, tmp_path / name)
    found = measure(tmp_path / "cases", doses=next(tmp_path.glob("doses"), None))
    assert [row.status for row in found] == [status] * 2


def test_values_in_a_gland_that_are_no_gray_are_a_refusal(drawn, tmp_path):
    write_case("pddca", *drawn, tmp_path, "p1")
    write(dose_image(drawn[0], head_gy) - 30, tmp_path / "p1" / "dose.nrrd")
    assert measure(tmp_path)[1].status == "dose refused"


@pytest.mark.parametrize("name", [f"{PRIVATE}.zip", f"p1/{PRIVATE}.zip", f"{PRIVATE}.dcm"])
def test_a_file_that_may_hold_a_case_and_cannot_be_read_is_a_failed_row(name, drawn, tmp_path, command):
    write_planned(drawn, (cases := tmp_path / "cases") / "p1")
    start = (cases / "p1" / f"{PRIVATE} RS.dcm").read_bytes().partition(b"\x06\x30\x10\x00")[0]
    (cases / name).write_bytes(b"PK\3\4" * 20 if name.endswith("zip") else start)
    if name.endswith("dcm"):  # Beside folders alone, a loose file is a case of its own.
        zipped(cases / "p1")
    code, _, notes = command("measure", cases, "-o", out := tmp_path / "out")
    last = rows(out / "measures.csv")[-1]
    assert (code, last["case"], last["status"], "cannot read" in last["message"]) == (1, "item-1", "failed", True)
    assert (PRIVATE in notes, files_holding(PRIVATE, out)) == (True, [])
