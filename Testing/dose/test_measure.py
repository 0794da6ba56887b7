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
