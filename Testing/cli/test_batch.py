import csv
import json
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import SimpleITK as sitk

from ParotidSegLib import Settings, Side, run_batch, segment, train
from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import head
from Testing.synthetic.volumes import voxels


@pytest.fixture
def scans(tmp_path):
    folder = tmp_path / "scans"
    write_series(head(5)[0], folder / "dicom")
    for seed, name in enumerate(("a.nii.gz", "=b #1.nrrd")):
        sitk.WriteImage(head(seed)[0], folder / name)
    return folder


def statuses(*arguments, **options):
    return {outcome.name: outcome.status for outcome in run_batch(*arguments, **options)}


def test_a_bad_case_is_recorded_while_the_others_go_on(scans, tmp_path, command, builtin):
    (scans / "corrupt.nrrd").write_bytes((scans / "=b #1.nrrd").read_bytes()[:5000])
    out = tmp_path / "out"
    code, text, _ = command("batch", scans, "-o", out)
    rows = {row["case"]: row for row in csv.DictReader((out / "summary.csv").read_text().splitlines())}
    assert (code, text[:34]) == (1, "3 done, 0 already done, 1 failed. ")
    assert {name: row["status"] for name, row in rows.items() if row["status"] != "ok"} == {"corrupt": "failed"}
    assert set(rows) == {"'=b #1", "a", "corrupt", "dicom"}
    assert "corrupt.nrrd" in rows["corrupt"]["message"]
    assert not (out / "corrupt").exists()
    assert np.array_equal(
        voxels(sitk.ReadImage(out / "a" / "labels.nrrd")), voxels(segment(head(0)[0], builtin).labels)
    )
    record = json.loads((out / "a" / "record.json").read_text())
    assert (record["settings"]["method"], record["model"]) == (builtin.settings.method, builtin.identity)

    page = (out / "index.html").read_text()
    order = [rows.get(name) or rows[f"'{name}"] for name in re.findall("<b>(.*)</b>", page)]
    lowest = [min(float(row[f"{side.word}_confidence"] or -1) for side in Side) for row in order]
    assert lowest == sorted(lowest)
    assert len(lowest) == 4
    assert 'src="./%3Db%20%231/preview.png"' in page


def test_a_batch_outlives_its_models_file(scans, small_atlas, tmp_path):
    train(small_atlas, Settings("nlm")).save(tmp_path / "model")

    def progress(*_):
        (tmp_path / "model").unlink(missing_ok=True)

    assert set(statuses(scans, tmp_path / "out", tmp_path / "model", jobs=1, progress=progress).values()) == {"done"}


def test_a_killed_batch_leaves_no_worker_and_resumes(scans, tmp_path):
    for number in range(30):
        shutil.copyfile(scans / "a.nii.gz", scans / f"copy{number}.nii.gz")
    out = tmp_path / "out"
    process = psutil.Popen(
        [sys.executable, "-m", "ParotidSegLib", "batch", scans, "-o", out], stderr=subprocess.DEVNULL
    )
    while len(list(out.glob("*/labels.nrrd"))) < 4 and process.poll() is None:
        time.sleep(0.01)
    workers = process.children(recursive=True)
    process.kill()
    process.wait()
    alive = psutil.wait_procs(workers, timeout=10)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    finished = {path.parent.name for path in out.glob("*/labels.nrrd")}
    (out / ".partial-x1y2z3w4").mkdir()
    found = statuses(scans, out)
    assert {name for name, status in found.items() if status != "done"} == finished
    assert 4 <= len(finished) < len(found) == len(list(out.glob("*/labels.nrrd")))
    assert not list(out.rglob(".*"))
