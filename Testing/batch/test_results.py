"""A batch resumes, and loses nothing that is in its output folder."""

import json
import shutil
from pathlib import Path

import pytest

from ParotidSegLib import Side, run_batch
from ParotidSegLib.batch.record import Record, digest_of
from Testing.synthetic import dicom
from Testing.synthetic.atlas import write
from Testing.synthetic.heads import head
from Testing.synthetic.reports import contents, files_holding, rows, summary
from Testing.synthetic.windows import Windows

HERE = Path(__file__).parent


def statuses(*arguments, **options):
    return {outcome.name: outcome.status for outcome in run_batch(*arguments, **options)}


def test_a_second_run_does_only_what_is_missing_or_stale(scans):
    out = scans / "results"
    dicom.write_series(head(5)[0], scans / "dicom")
    assert statuses(scans, out) == {"dicom": "done", "p1": "done"}
    (out / "p1" / "labels.nrrd").unlink()
    assert statuses(scans, out) == {"dicom": "skipped", "p1": "done"}
    assert statuses(scans, out, extension="dcm") == {"dicom": "done", "p1": "failed"}
    assert set(contents(out / "dicom")) == {"labels.dcm", "labels.nrrd", "preview.png", "record.json"}
    assert statuses(scans, out, sides=[Side.LEFT]) == {"dicom": "done", "p1": "done"}
    assert set(contents(out / "dicom")) == {"labels.nrrd", "preview.png", "record.json"}


def test_the_cut_changes_the_result_and_its_record(scans, out, command):
    volumes = []
    for cut in (0.2, 0.8):
        assert command("batch", scans, "-o", out, "--cut", cut)[1].startswith("1 done")
        assert Record.read(out / "p1").settings["cut"] == cut
        volumes.append(float(summary(out)["p1"]["left_volume_ml"]))
    assert volumes[0] > volumes[1] + 1
    assert statuses(scans, out, cut=0.8) == {"p1": "skipped"}


def test_what_is_passed_over_is_in_the_message_the_record_and_the_summary(scans, out, command):
    write(head(1)[0], scans / "p2" / "ct.nrrd")
    for name in ("p2/week 3.7z", "<p3>.rar"):
        (scans / name).touch()
    code, text, notes = command("batch", scans, "-o", out)
    assert (code, text.partition(".")[0]) == (0, "2 done, 0 already done, 0 failed, 1 passed over")
    assert [row["status"] for row in summary(out).values()] == ["ok", "ok", "passed over"]
    assert all(
        ".7z file (1)" in said for said in (notes, summary(out)["p2"]["message"], *Record.read(out / "p2").notes)
    )
    assert "<p3>.rar: passed over: .rar is an archive" in notes
    assert files_holding("&lt;p3&gt;.rar", out) == ["index.html"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_namesake_from_another_folder_gets_a_folder_and_a_row_of_its_own(scans, out, tmp_path, overwrite):
    (scans / "broken.nrrd").write_text("NRRD")
    run_batch(scans, out)
    first, first_row = contents(out / "p1"), summary(out)["p1"]
    second = write(head(1)[0], tmp_path / "second" / "p1" / "ct.mha").parents[1]
    (outcome,) = run_batch(second, out, overwrite=overwrite)
    assert contents(out / "p1") == first
    assert outcome.name.startswith("p1-")
    assert list(summary(out)) == ["broken", "p1", outcome.name]
    assert summary(out)["p1"] == first_row | {"message": "from an earlier batch"}
    assert summary(out)[outcome.name]["left_volume_ml"] != first_row["left_volume_ml"]
    assert statuses(second, out) == {outcome.name: "skipped"}
    assert statuses(scans.rename(tmp_path / "moved"), out)["p1"] == "skipped"


@pytest.mark.parametrize("readable", [True, False])
def test_the_results_of_a_scan_that_was_replaced_are_set_aside(scans, out, readable):
    run_batch(scans, out)
    (out / "p1" / "labels corrected.nrrd").write_text("an hour's work")
    first = contents(out / "p1")
    write(head(1)[0], scans / "p1.nrrd") if readable else (scans / "p1.nrrd").write_text("NRRD")
    assert statuses(scans, out) == {"p1": "done" if readable else "failed"}
    assert contents(out / "p1" / "other-scan-1") == first
    assert (out / "p1" / "labels.nrrd").exists() == readable
    assert "kept in other-scan-1" in summary(out)["p1"]["message"]


def test_a_file_that_is_added_beside_a_scan_leaves_its_result_alone(tmp_path, out):
    series = dicom.write_series(head(0)[0], tmp_path / "scans" / "p1")
    run_batch(tmp_path / "scans", out)
    (out / "p1" / "labels.nrrd").write_text("edited")
    dicom.save(dicom.structure_set(series, {}), tmp_path / "scans" / "p1" / "RS.dcm")
    assert statuses(tmp_path / "scans", out) == {"p1": "skipped"}
    assert (out / "p1" / "labels.nrrd").read_text() == "edited"
    assert "other DICOM (1); labels.nrrd has changed" in summary(out)["p1"]["message"]


@pytest.mark.parametrize("record", ["kept", "deleted", "foreign"])
def test_edited_labels_give_way_only_when_asked_and_are_kept_even_then(scans, out, record):
    run_batch(scans, out)
    (out / "p1" / "labels.nrrd").write_text("edited")
    if record != "kept":
        (out / "p1" / "record.json").unlink() if record == "deleted" else (out / "p1" / "record.json").write_text("[]")
    before = contents(out / "p1")
    assert statuses(scans, out) == {"p1": "skipped" if record == "kept" else "failed"}
    assert statuses(scans, out, sides=[Side.LEFT]) == {"p1": "failed"}
    assert contents(out / "p1") == before
    assert statuses(scans, out, overwrite=True) == {"p1": "done"}
    assert contents(out / "p1" / "earlier-1") == before


def test_a_clinical_structure_set_stays_even_with_overwrite(tmp_path, out):
    series = dicom.write_series(head(0)[0], tmp_path / "scans" / "p1")
    for _ in range(2):
        assert statuses(tmp_path / "scans", out, extension="dcm", overwrite=True) == {"p1": "done"}
    before = dicom.save(dicom.structure_set(series, {}), out / "p1" / "labels.dcm").read_bytes()
    assert statuses(tmp_path / "scans", out, extension="dcm", overwrite=True) == {"p1": "failed"}
    assert (out / "p1" / "labels.dcm").read_bytes() == before
    assert summary(out)["p1"]["message"].startswith("labels.dcm is a DICOM object")


@pytest.mark.parametrize(
    "saved",
    [
        lambda lines: f"{lines[0]},Prüfer\r\n{lines[1]},gut\r\n".replace(",", ";").replace(".", ",").encode("cp1252"),
        lambda lines: f"reviewer,{lines[0]}\r\nfine,{lines[1]}\r\n".replace(",", "\t").encode("utf-16"),
        lambda lines: "\n".join([*lines, "mean,,=AVERAGE(C2:C2)"]).encode("utf-8-sig"),
        lambda lines: f"{lines[0]}\r\n{lines[1]}seen by Dr A\r\n".encode(),
    ],
    ids=["semicolons", "UTF-16", "a row", "a cell"],
)
def test_a_summary_that_a_reviewer_saved_is_kept_byte_for_byte(scans, out, command, saved):
    run_batch(scans, out)
    theirs = saved((out / "summary.csv").read_text().splitlines())
    (out / "summary.csv").write_bytes(theirs)
    assert "stays as it is" in command("batch", scans, "-o", out)[2]
    assert (out / "summary.csv").read_bytes() == theirs
    for name in ("p2.zip", "p3.zip"):
        (scans / name).touch()
        assert ("kept as summary-earlier-1.csv" in command("batch", scans, "-o", out)[2]) == (name == "p2.zip")
    assert [path.read_bytes() for path in out.glob("*-earlier-*")] == [theirs]
    assert list(summary(out)) == ["p1", "p2.zip", "p3.zip"]


def test_a_summary_that_is_open_in_excel_does_not_fail_the_batch(scans, out, command, monkeypatch):
    run_batch(scans, out)
    windows = Windows(monkeypatch)
    windows.hold(out / "summary.csv")
    (scans / "p2.zip").touch()
    code, events, _ = command("batch", scans, "-o", out, "--events")
    assert (code, "open in another program" in events) == (0, True)
    assert [row["case"] for row in rows(Path(json.loads(events.splitlines()[-1])["result"]["summary"]))] == [
        "p1",
        "p2.zip",
    ]
    windows.release(out / "summary.csv")
    assert command("batch", scans, "-o", out)[0] == 0
    assert list(summary(out)) == ["p1", "p2.zip"]
    assert not list(out.glob("*-earlier-*"))


def test_another_programs_folder_is_refused_before_any_work(scans, out, command):
    out.mkdir()
    (out / "summary.csv").write_text("my own table")
    assert "summary.csv exists" in command("batch", scans, "-o", out)[2]
    assert "folder of scans" in command("batch", scans, "-o", scans)[2]
    assert contents(out) == {"summary.csv": b"my own table"}


def test_a_folder_of_the_first_version_resumes_and_keeps_every_file(tmp_path, out, command):
    """The fixture is what version 0.1.0 wrote for these scans, beside one that was broken. Never remake it."""
    shutil.copytree(HERE / "written-by-0.1.0", out)
    (scans := tmp_path / "scans").mkdir()
    for name in "abc":
        shutil.copyfile(HERE.parent / "stored" / "synthetic-head.nrrd", scans / f"{name}.nrrd")
    (out / "b" / "labels.nrrd").write_text("edited")
    (out / "a" / ".partial-k3j2h1g0").mkdir()
    before = contents(out)
    assert Record.read(out / "a").glands[0].volume_ml == 28.39
    code, text, _ = command("batch", scans, "-o", out)
    assert (code, text[:24]) == (0, "2 done, 1 already done, ")
    after = contents(out)
    assert after["b/labels.nrrd"] == b"edited"
    assert json.loads(before.pop("b/record.json")).items() <= json.loads(after["b/record.json"]).items()
    assert set(before.values()) <= set(after.values())
    assert [row["status"] for row in summary(out).values()] == ["ok"] * 3
    assert "made by version 0.1.0" in summary(out)["b"]["message"]
    assert not list(out.rglob(".*"))
    assert set(statuses(scans, out).values()) == {"skipped"}


def test_a_loose_series_that_the_first_version_did_is_known_again(scans, out):
    dicom.write_series(head(1)[0], scans)
    run_batch(scans, out)
    record = json.loads((HERE / "written-by-0.1.0" / "a" / "record.json").read_bytes())
    record["input"] = digest_of(sorted(scans.iterdir()))
    (out / "scans" / "record.json").write_text(json.dumps(record))
    assert statuses(scans, out) == {"p1": "skipped", "scans": "skipped"}


def test_a_namesake_that_cannot_even_be_listed_hides_no_earlier_row(scans, out, tmp_path):
    run_batch(scans, out)
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "p1.nrrd").symlink_to(tmp_path / "gone")
    run_batch(tmp_path / "second", out)
    assert [(row["case"], row["status"]) for row in rows(out / "summary.csv")] == [("p1", "failed"), ("p1", "ok")]
