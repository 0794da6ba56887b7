"""What searching a simulated export costs, in CPU time, beside a bare pydicom pass over the same headers."""

import argparse
import tempfile
import time
import zipfile
from pathlib import Path

import pydicom

from ParotidSegLib import run_batch
from ParotidSegLib.batch.folder import list_batch
from ParotidSegLib.batch.register import IDENTIFYING
from Testing.synthetic.archive import write_export
from Testing.synthetic.heads import head
from Testing.synthetic.reports import files_holding, rows, summary

from .common import machine, publish, table

PATIENTS, WEEKS, RUNS = 40, 5, 3


def bare_pass(tree):
    def read(file):
        return pydicom.dcmread(file, stop_before_pixels=True).SeriesInstanceUID

    for path in tree.rglob("*"):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    if not member.is_dir():
                        with archive.open(member) as file:
                            read(file)
        elif path.is_file():
            read(path)


def cpu_seconds(work, tree):
    start = time.process_time()
    work(tree)
    return time.process_time() - start


def check_whole_batch(tree, out, export):
    run_batch(tree, out)
    results = {case: row for case, row in summary(out).items() if row["status"] != "passed over"}
    series_of = {row["case"]: row["series_uid"] for row in rows(out / IDENTIFYING)}
    assert sorted(series_of[case] for case in results) == sorted(export.patient_of)
    assert sorted(path.parent.name for path in out.glob("*/labels.nrrd")) == sorted(results)
    patients = {(row["patient"], export.patient_of[series_of[case]]) for case, row in results.items()}
    assert len(patients) == len(dict(patients)) == PATIENTS
    assert {name for secret in export.secrets for name in files_holding(secret, out)} == {IDENTIFYING}
    print(f"{len(results)} results of {len(patients)} patients, one for each head CT")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segment", type=Path, metavar="OUT", help="also run the whole batch, and check its results")
    out, lines = parser.parse_args().segment, []
    heads = [head(seed)[0] for seed in range(7)]
    for patients in (PATIENTS // 10, PATIENTS):
        with tempfile.TemporaryDirectory() as work:
            tree = Path(work)
            export = write_export(tree, patients, WEEKS, lambda patient, week: heads[(patient + week) % len(heads)])
            listing = list_batch(tree)
            assert len(listing.cases) == patients * WEEKS
            runs = [[cpu_seconds(work, tree) for work in (list_batch, bare_pass)] for _ in range(RUNS)]
            ours, bare = map(min, zip(*runs, strict=True))
            files = sum(len(series.files) + len(series.linked) for series in listing.series.values())
            lines.append([len(listing.cases), files, f"{ours:.2f} s", f"{bare:.2f} s", f"{ours / bare:.2f}"])
            if out and patients == PATIENTS:
                check_whole_batch(tree, out, export)
    text = table(["CT series", "Files", "The search", "pydicom alone", "Ratio"], lines)
    publish("batch.md", "archive", f"{text}\n\nCPU time, the least of {RUNS} runs, on {machine()}.")


if __name__ == "__main__":
    main()
