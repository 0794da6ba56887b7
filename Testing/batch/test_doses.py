"""A batch measures the dose of its own contours, whenever that dose arrives."""

import zipfile

import pytest
import SimpleITK as sitk

from ParotidSegLib import Side, read_scan, run_batch, write_labels
from ParotidSegLib.batch.folder import list_batch
from ParotidSegLib.io.labels import read_labels
from Testing.synthetic import dicom
from Testing.synthetic.archive import tiny
from Testing.synthetic.atlas import write
from Testing.synthetic.doses import HEAD_GRID, dose_image, exact_mean_gy, head_gy, write_rtdose
from Testing.synthetic.heads import head, masks_of
from Testing.synthetic.reports import files_holding, summary
from Testing.synthetic.volumes import voxels


def means_gy(row):
    return [float(mean) if (mean := row[f"{side.word}_mean_dose_gy"]) else None for side in Side]


def exact_gy(labels, factor=1):
    return pytest.approx([factor * exact_mean_gy(mask, head_gy) for mask in masks_of(labels).values()], abs=0.01)


def test_the_figures_follow_the_dose_and_the_labels(scans, out):
    def resume(status="skipped"):
        assert [outcome.status for outcome in run_batch(scans, out)] == [status]
        return summary(out)["p1"]

    scan, path = read_scan(scans / "p1.nrrd"), out / "p1" / "labels.nrrd"
    write(dose_image(scan.image, head_gy), dose := scans / "p1_dose.nrrd")
    first = resume("done")
    labels = read_labels(path, scan)
    assert (means_gy(first), first["message"]) == (exact_gy(labels), "")
    assert (first["left_v30_percent"], first["right_v30_percent"]) == ("100.0000", "0.0000")
    assert resume() == first

    write(dose_image(scan.image, head_gy) / 2, dose)
    assert means_gy(resume()) == exact_gy(labels, 0.5)

    labels[round((voxels(labels) == Side.LEFT).nonzero()[2].mean()) :, :, :] = 0
    write_labels(path, labels, scan)
    row = resume()
    assert means_gy(row) == exact_gy(labels, 0.5)
    assert "left dose is of the corrected contour" in row["message"]
    assert "right dose" not in row["message"]

    dose.unlink()
    assert means_gy(resume()) == [None, None]


def test_an_rtdose_that_arrives_later_and_elsewhere_is_measured_or_refused(tmp_path, out):
    def resume():
        (outcome,) = run_batch(scans, out, extension="dcm", names={Side.LEFT: "Gland A"})
        return outcome.status, summary(out)[outcome.name]

    scans = tmp_path / "scans"
    slice_ = dicom.write_series(head(0)[0], scans / "p1")[0]
    assert means_gy(resume()[1]) == [None, None]
    write_rtdose(beam := scans / "export" / "Müller beam.dcm", slice_, head_gy, **HEAD_GRID, DoseSummationType="BEAM")
    status, row = resume()
    assert (status, row["status"], means_gy(row)) == ("skipped", "ok", [None, None])
    assert "is a BEAM dose" in row["message"]
    assert files_holding("Müller beam", out) == []

    write_rtdose(total := tmp_path / "RD.dcm", slice_, head_gy, **HEAD_GRID | {"centre": (90, 0, 0)})
    with zipfile.ZipFile(beam.with_name("doses.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(total, "plan/RD.dcm")
    status, row = resume()
    labels = read_labels(out / "p1" / "labels.dcm", read_scan(scans / "p1"), names={Side.LEFT: "Gland A"})
    assert means_gy(row) == [pytest.approx(exact_mean_gy(masks_of(labels)[Side.LEFT], head_gy), abs=0.01), None]
    assert all(words in row["message"] for words in ("a BEAM dose (1)", "outside the dose grid"))


def test_a_dose_in_two_files_is_measured_again_when_its_voxels_change(tmp_path, out):
    def resume():
        run_batch(scans, out)
        return summary(out)["p1"]

    write(ct := head(0)[0], (scans := tmp_path / "scans") / "p1" / "ct.nrrd")
    sitk.WriteImage(dose_image(ct, head_gy), scans / "p1" / "dose.mhd")
    first = resume()
    sitk.WriteImage(dose_image(ct, head_gy) * 0.5, scans / "p1" / "dose.mhd")
    assert (means_gy(resume()), first["message"]) == (pytest.approx([gy / 2 for gy in means_gy(first)], abs=0.01), "")
    (scans / "p1" / "dose.raw").unlink()
    row = resume()
    assert (row["status"], means_gy(row), "no dose was measured" in row["message"]) == ("ok", [None, None], True)


def test_a_dose_that_fits_two_series_is_said_in_both(tmp_path):
    for name in ("inhale", "exhale"):
        slice_ = dicom.write_series(tiny(), tmp_path / name, FrameOfReferenceUID="1.2.5", PatientID="1")[0]
    write_rtdose(tmp_path / "RD.dcm", slice_)
    assert ["fits 2 CT series" in "".join(case.notes) for case in list_batch(tmp_path).cases] == [True, True]
