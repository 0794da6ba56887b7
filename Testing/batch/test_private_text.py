"""What lies inside a case stays out of what a batch writes, and reaches the user's own screen."""

import errno

import pytest

from ParotidSegLib.batch.register import IDENTIFYING
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import write_series
from Testing.synthetic.reports import files_holding, summary

ID = "7654321"


def two_scans(folder, ct):
    for name in (f"{ID} Roe.nrrd", f"week 2/Roe; {ID}.mha"):
        write(ct, folder / name)


def mixed_slices(folder, ct):
    shared = {"SeriesInstanceUID": "1.2.3", "PatientID": "1"}
    write_series(ct, folder, slices=range(5), name=ID + "_{}", **shared)
    write_series(ct, folder, slices=range(5, 10), name=ID + "_{}b", PixelSpacing=[9, 9], **shared)


def missing_voxels(folder, ct):
    write(ct, folder / "Roe" / f"{ID}.mhd").with_suffix(".zraw").unlink()


def broken_link(folder, ct):
    (folder / f"Roe {ID}").mkdir(parents=True)
    (folder / f"Roe {ID}" / "ct.nrrd").symlink_to(folder / "gone")


def loose_slices(folder, ct):
    damaged = write_series(ct, folder.parent, name="scans" + ID + ".{}.dcm")[0].filename
    damaged.write_bytes(damaged.read_bytes()[:300])
    write(ct[:, :, 0], folder / "ct.nrrd")


@pytest.mark.parametrize("build", [two_scans, mixed_slices, missing_voxels, broken_link, loose_slices])
def test_a_failure_is_explained_without_the_names_inside_the_case(ct, tmp_path, out, command, build):
    build(tmp_path / "Clinic" / "scans" / "case1", ct)
    code, _, screen = command("batch", tmp_path / "Clinic" / "scans", "-o", out)
    assert code == 1
    assert ID in screen or build is missing_voxels
    assert all(len(row["message"].split()) > 4 for row in summary(out).values())
    assert {name for text in (ID, "Roe", "Clinic") for name in files_holding(text, out)} <= {IDENTIFYING}


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.EIO, "Input/output error", f"\\\\server\\Roe {ID}\\1.dcm"), "Input/output error: …"),
        (KeyError(f"Roe”^\n{ID}"), "unexpected KeyError: …"),
        (OSError(f"no access to {ID}"), "unexpected OSError: …"),
    ],
)
def test_another_librarys_words_are_not_shared(scans, out, command, monkeypatch, error, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("ParotidSegLib.batch.case.segment", fail)
    assert ID in command("batch", scans, "-o", out)[2]
    assert summary(out)["p1"]["message"] == message
