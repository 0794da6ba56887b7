"""A batch over a clinic's export: one result a head CT, followed by patient, and nobody named."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pydicom
import pytest

from ParotidSegLib import run_batch
from ParotidSegLib.batch.case import Outcome
from ParotidSegLib.batch.folder import list_batch
from ParotidSegLib.batch.record import Facts, digest_of
from ParotidSegLib.batch.register import IDENTIFYING, REGISTER, Register
from ParotidSegLib.batch.trends import trends
from ParotidSegLib.io.listing import files_under
from ParotidSegLib.review import GlandReport
from Testing.synthetic.archive import tiny, write_export, zipped
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import save, structure_set, write_series
from Testing.synthetic.heads import head
from Testing.synthetic.reports import contents, files_holding, rows, summary

JANE = {"PatientID": "4455667", "PatientName": "Roe^Jane"}
TRIANGLE = [[(0, 0, 0), (5, 0, 0), (0, 5, 0)]]


@pytest.fixture
def tree(tmp_path):
    return tmp_path / "Clinic"


def statuses(*arguments, **options):
    return {outcome.name: outcome.status for outcome in run_batch(*arguments, **options)}


def keys(tree, out):
    """Each case's patient, as a batch would enrol them, without the segmenting."""
    register = Register.read(out)
    listing = list_batch(tree, out, register.cases)
    found = register.enrol(out, listing)
    register.write_identifying(out, listing, {}, lambda note: None)
    return found


def test_an_export_gives_one_result_a_head_and_names_nobody(tree, out, ct, command):
    export = write_export(tree, 2, 3, lambda patient, week: head(3 * patient + week)[0])
    write_series(ct, tree / "Roe" / "pelvis", **JANE)
    (tree / "Roe" / "VIEWER.EXE").write_text("MZ")
    (tree / "letter to Mr Unknownson.pdf").touch()
    code, text, screen = command("batch", tree, "-o", out)
    assert (code, text.partition(".")[0]) == (0, "6 done, 0 already done, 0 failed, 8 passed over")
    table, links = summary(out), rows(out / IDENTIFYING)
    done = {row["series_uid"]: table[row["case"]] for row in links if table[row["case"]]["status"] == "ok"}
    assert done.keys() == export.patient_of.keys()
    assert sorted(path.parent.name for path in out.glob("*/labels.nrrd")) == sorted(
        row["case"] for row in done.values()
    )
    pairs = {(row["patient"], export.patient_of[uid]) for uid, row in done.items()}
    assert len(pairs) == len(dict(pairs)) == 2
    assert pairs <= {(row["patient"], row["patient_id"]) for row in links}
    weeks = {("2026-01-05", "* * week 0"), ("2026-01-12", "* * week 1"), ("2026-01-19", "* * week 2")}
    assert {(row["date"], row["description"]) for row in done.values()} == weeks
    assert {row["slices"] for row in done.values()} == {str(head(0)[0].GetDepth())}
    assert sum(row["message"].startswith("no head found") for row in table.values()) == 1
    assert (out / "index.html").read_text().count("<svg") == 2
    secrets = [*export.secrets, "Roe", "4455667", "Unknownson", "Clinic", "19540321", "dump"]
    assert {name for text in secrets for name in files_holding(text, out)} == {IDENTIFYING}
    assert not [text for text in secrets for name in contents(out) if text in name]
    assert "Unknownson" in screen

    before = contents(out)
    assert command("batch", tree, "-o", out)[1].startswith("0 done, 6 already done")
    assert contents(out) == before


def test_a_result_stays_with_its_series_when_the_tree_grows_and_is_rearranged(tree, out):
    write_series(head(0)[0], tree / "p1" / "week 1", **JANE)
    assert statuses(tree, out) == {"p1": "done"}
    write_series(head(1)[0], tree / "p1" / "a week later", **JANE)
    (later,) = (found := statuses(tree, out)).keys() - {"p1"}
    assert found == {"p1": "skipped", later: "done"}
    (out / later / "labels.nrrd").write_text("edited")
    zipped(shutil.copytree(tree / "p1" / "a week later", tree / "backup"))
    for number, path in enumerate(sorted((tree / "p1" / "a week later").iterdir())):
        path.rename(tree / f"{99 - number}")
    assert statuses(tree, out) == {"p1": "skipped", later: "skipped"}
    assert (out / later / "labels.nrrd").read_text() == "edited"
    assert len({row["patient"] for row in summary(out).values()}) == 1


def test_a_key_is_drawn_by_chance_and_outlasts_the_identifying_file_or_the_first_scan(tree, out, tmp_path):
    write_series(tiny(), tree / "a", **JANE)
    write_series(tiny(), tree / "other")
    first = keys(tree, out)
    assert first["a"] not in (first["other"], keys(tree, tmp_path / "elsewhere")["a"])
    (out / IDENTIFYING).unlink()
    write_series(tiny(), tree / "b", **JANE)
    assert keys(tree, out) == first | {"b": first["a"]}
    write_series(tiny(), tmp_path / "next month" / "c", **JANE)
    assert keys(tmp_path / "next month", out) == {"c": first["a"]}
    assert {row["case"] for row in rows(out / IDENTIFYING) if row["patient"] == first["a"]} == {"a", "b", "c"}
    assert "4455667" not in (out / REGISTER).read_text()


def test_an_identifying_file_with_notes_in_it_is_kept(tree, out):
    write_series(tiny(), tree / "a", **JANE)
    first = keys(tree, out)
    (out / IDENTIFYING).write_text("my notes")
    write_series(tiny(), tree / "b", **JANE)
    assert keys(tree, out) == {"a": first["a"], "b": first["a"]}
    assert [path.read_text() for path in out.glob("IDENTIFYING*earlier*")] == ["my notes"]


@pytest.mark.parametrize(
    ("folder", "tags", "is_kept"),
    [
        ("case001", JANE, True),
        ("HN01", {"PatientID": "HN01", "PatientName": "HN01"}, True),
        ("patient 1", {"PatientID": "Anonymous", "PatientName": "Test^Patient"}, True),
        ("MRN4455667", JANE, False),
        ("roe_j", JANE, False),
        ("Mueller", {}, False),
    ],
)
def test_a_folder_gives_its_name_unless_that_is_the_patients(tree, folder, tags, is_kept):
    write_series(tiny(), tree / folder, **tags)
    (case,) = list_batch(tree).cases
    assert case.name == folder if is_kept else re.fullmatch("ct-[0-9a-f]{12}", case.name)


def test_a_folder_that_is_a_copy_of_another_says_so(tree):
    write_series(tiny(), tree / "p1")
    shutil.copytree(tree / "p1", tree / "p2")
    listing = list_batch(tree)
    assert ([case.name for case in listing.cases], listing.passed_over) == (["p1"], {"p2/": "it holds a copy of p1"})


@pytest.mark.parametrize("had_both", [True, False])
def test_the_first_versions_result_goes_to_the_series_that_it_read(tree, out, had_both):
    """It read a folder's only series, or the contoured one of several."""
    old = write_series(head(0)[0], tree / "Roe" / "old", **JANE)
    save(structure_set(old, {"GTV": TRIANGLE}), tree / "Roe" / "RS.dcm")
    read = files_under(tree)
    write_series(head(1)[0], tree / "Roe" / "new", **JANE)
    shutil.copytree(Path(__file__).parent / "written-by-0.1.0" / "a", out / "Roe")
    record = json.loads((out / "Roe" / "record.json").read_bytes())
    record["input"] = digest_of(files_under(tree) if had_both else read)
    (out / "Roe" / "record.json").write_text(json.dumps(record))
    (out / "Roe" / "labels.nrrd").write_text("edited")
    for status in ("done", "skipped"):
        found = statuses(tree, out)
        assert (found.pop("Roe"), *found.values()) == ("skipped", status)
    assert (out / "Roe" / "labels.nrrd").read_text() == "edited"
    assert "may identify a patient" in summary(out)["Roe"]["message"]
    assert [row["series_uid"] for row in rows(out / IDENTIFYING) if row["case"] == "Roe"] == [old[0].SeriesInstanceUID]


def test_damage_in_a_dump_fails_its_own_series_and_no_other(tree, out, command):
    write_series(head(0)[0], tree / "dump", name="Roe a{}.dcm", **JANE)
    damaged = write_series(head(1)[0], tree / "dump", name="Roe b{}.dcm", SeriesDescription="cut", **JANE)[-1].filename
    damaged.write_bytes(damaged.read_bytes().partition(b"\x28\0\x10\0")[0])
    (tree / "dump" / "Roe.dcm").touch()
    (tree / "Doe 1234.zip").write_bytes(b"PK\3\4")
    code, text, screen = command("batch", tree, "-o", out)
    assert (code, text.partition(".")[0]) == (1, "1 done, 0 already done, 3 failed")
    table = list(summary(out).values())
    assert sorted(row["description"] for row in table if row["status"] == "failed") == ["", "", "cut"]
    assert ["damaged file lies beside" in row["message"] for row in table if row["status"] == "ok"] == [True]
    assert files_holding("Roe", out) == files_holding("Doe", out) == [IDENTIFYING]
    assert damaged.name in screen


def test_what_else_a_folder_of_several_scans_or_a_zip_file_holds_is_listed(tree, ct):
    for name in ("p/a", "p/b", "q/c"):
        write_series(tiny(), tree / name)
    for name in ("p", "q"):
        write(ct, tree / name / "third.nrrd")
    zipped(shutil.copytree(tree / "p", tree / "q" / "inner"))
    zipped(tree / "q")
    listing = list_batch(tree)
    assert len(listing.cases) == 3
    in_folder, in_zip = listing.passed_over.values()
    assert "another image (1)" in in_folder
    assert "unread .zip file (1), another image (1)" in in_zip


def test_a_dose_image_goes_with_its_scan(tree, ct):
    for name in ("p1.nrrd", "p2_CT.mha", "p2_dose.mha", "dose study/dose study.nrrd"):
        write(ct, tree / name)
    for name in ("p1_dose_cGy.nrrd", "dose study/doses/total.nrrd", "p1_dose_gt.nrrd"):
        write((ct + 2000) / 50, tree / name)
    write(ct > 0, tree / "dose study/structures/Dose 50.nrrd")
    found = {case.name: [path.name for path in case.doses] for case in list_batch(tree).cases}
    assert found == {
        "p1": ["p1_dose_cGy.nrrd", "p1_dose_gt.nrrd"],
        "p2_CT": [],
        "p2_dose": [],
        "dose study": ["total.nrrd"],
    }


def test_glands_are_added_to_each_series_own_set_and_again_when_it_changes(tree, out, command):
    def names(case):
        return [roi.ROIName for roi in pydicom.dcmread(out / case / "labels.dcm").StructureSetROISequence]

    series = write_series(head(0)[0], tree / "p1")
    write_series(head(1)[0], tree / "p2")
    zipped(save(structure_set(series, {"GTV": TRIANGLE, "Parotid_L": None}), tree / "sets" / "RS").parent)
    assert command("batch", tree, "-o", out, "--add-to-sets")[0] == 2
    options = {"extension": "dcm", "add_to_sets": True}
    assert statuses(tree, out, **options) == {"p1": "done", "p2": "done"}
    assert (names("p1"), names("p2")) == (
        ["GTV", "Parotid_L", "Parotid_L^PSeg", "Parotid_R"],
        ["Parotid_L", "Parotid_R"],
    )
    assert "as Parotid_L^PSeg and Parotid_R" in summary(out)["p1"]["message"]
    assert "no structure set" in summary(out)["p2"]["message"]
    assert set(statuses(tree, out, **options).values()) == {"skipped"}
    save(structure_set(series, {"CTV": TRIANGLE}), tree / "RS")
    assert statuses(tree, out, **options) == {"p1": "failed", "p2": "skipped"}
    (tree / "sets.zip").unlink()
    assert statuses(tree, out, **options) == {"p1": "done", "p2": "skipped"}
    assert names("p1") == ["CTV", "Parotid_L", "Parotid_R"]


def test_the_examples_of_the_batch_page_run(scans, tmp_path, monkeypatch, command, builtin):
    monkeypatch.chdir(tmp_path)
    builtin.save(Path("clinic.parotidseg"))
    write_export(Path("export"), 1, 1, lambda *_: head(0)[0])
    page = (Path(__file__).parents[2] / "docs" / "batch.md").read_text("utf-8")
    assert [command(*shlex.split(line))[0] for line in re.findall("(?m)^parotidseg (.*)", page)] == [0] * 3
    (plain,), (joined,) = Path("contoured").glob("*/labels.nrrd"), Path("joined").glob("*/labels.dcm")
    assert plain.parent.name == joined.parent.name
    assert [roi.ROIName for roi in pydicom.dcmread(joined).StructureSetROISequence] == ["GTV", "Parotid_L", "Parotid_R"]


def test_volumes_are_followed_in_order_of_date():
    def scan(patient, date, volume_ml):
        gland = GlandReport(side="left", volume_ml=volume_ml, mean_hu=0, confidence=1, reasons=[])
        return Outcome(f"{patient} {date}", "done", glands=[gland], facts=Facts(patient, date))

    scans = [scan("a", "2026-02-10", 21), scan("a", "", 5), scan("a", "2026-01-01", 28), scan("a", "2026-01-11", 24)]
    (trend,) = trends(
        [*scans, scan("a", "2026-01-21", 0), scan("b", "2026-01-01", 9), scan("", "", 1), scan("", "", 2)]
    )
    assert [(point.x, point.y * trend.top_ml) for point in trend.lines["left"]] == [(0, 28), (0.25, 24), (1, 21)]
    assert [trend.change(one, "left") for one in trend.scans] == [None, pytest.approx(-1 / 7), None, -0.25, None]
