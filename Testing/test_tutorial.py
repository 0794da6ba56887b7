"""The tutorial's commands, on one patient's export with a planning CT and a later one."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pydicom

from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import head
from Testing.synthetic.structure_sets import write_set

PAGE = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"


def test_both_flows_run(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    planning = write_series(head(3)[0], Path("patient/CT"), PatientID="P-1", SeriesDate="20240102")
    original = pydicom.dcmread(write_set(planning, Path("patient/RS.dcm")))
    shutil.make_archive("pacs-export/2024/planning", "zip", "patient")
    write_series(head(4)[0], Path("pacs-export/2024/02/a"), PatientID="P-1", SeriesDate="20240203")

    lines = re.findall("^parotidseg (.*)", PAGE.read_text("utf-8"), re.MULTILINE)
    assert [command(*shlex.split(line), *["--jobs", 1] * ("batch" in line))[0] for line in lines] == [0] * 3

    rows = list(csv.DictReader(Path("results/summary.csv").read_text("utf-8-sig").splitlines()))
    assert sorted((row["date"], row["status"]) for row in rows) == [("2024-01-02", "ok"), ("2024-02-03", "ok")]
    assert len({row["patient"] for row in rows}) == 1
    assert "P-1" in Path("results/IDENTIFYING-do-not-share.csv").read_text("utf-8-sig")
    written = [pydicom.dcmread(path) for path in ("RS-parotids.dcm", *Path("for-planning").glob("*/labels.dcm"))]
    copies = [one for one in written if "PredecessorStructureSetSequence" in one]
    assert (len(written), len(copies)) == (3, 2)
    for copy in copies:
        assert copy.ROIContourSequence[:2] == original.ROIContourSequence[:]
        assert [roi.ROIName for roi in copy.StructureSetROISequence[2:]] == ["Parotid_L", "Parotid_R"]
