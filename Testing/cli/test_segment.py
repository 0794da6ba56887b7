import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ParotidSegLib import Side, read_scan
from ParotidSegLib.alignment.template import SAMPLE_FILE
from ParotidSegLib.io.labels import read_labels
from Testing.synthetic.dicom import PATIENT_NAME, write_series
from Testing.synthetic.heads import gland_dice, head, sample
from Testing.synthetic.volumes import voxels


def test_the_demo_writes_labels_and_a_picture_with_left_on_the_right(tmp_path, command):
    assert command("demo", "-o", tmp_path / "Zoë 頭")[0] == 0
    assert np.unique(voxels(read_labels(tmp_path / "Zoë 頭" / "labels.nrrd", read_scan(SAMPLE_FILE)))).tolist() == [
        0,
        1,
        2,
    ]
    panel = np.array(Image.open(tmp_path / "Zoë 頭" / "preview.png").convert("RGB"))[:, :300]
    left, right = (np.argwhere((panel == side.colour).all(axis=2))[:, 1] for side in Side)
    assert right.max() < 150 < left.min()


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii.gz", "a.mha", "a.seg.nrrd", "a.dcm"])
def test_dicom_to_each_format(tmp_path, command, name):
    image, masks = head(9)
    write_series(image, tmp_path / "ct")
    code, out, error = command("segment", tmp_path / "ct", "-o", tmp_path / name)
    assert (code, error) == (0, "")
    assert PATIENT_NAME[:6] not in out
    assert min(gland_dice(read_labels(tmp_path / name, read_scan(tmp_path / "ct")), masks)) > 0.75


def test_a_trained_model_and_its_atlas_agree(small_atlas, tmp_path, command):
    nlm = "--method", "nlm", "--feature", "hog"
    command("train", small_atlas, "-o", tmp_path / "model", *nlm)
    command("segment", SAMPLE_FILE, "-o", tmp_path / "a.nrrd", "--model", tmp_path / "model")
    command("segment", SAMPLE_FILE, "-o", tmp_path / "b.nrrd", "--atlas", small_atlas, *nlm)
    command("segment", SAMPLE_FILE, "-o", tmp_path / "c.nrrd")
    a, b, c = (voxels(sitk.ReadImage(tmp_path / f"{name}.nrrd")) for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_results_are_replaced_only_when_asked_and_inputs_never(small_atlas, tmp_path, command):
    scan, out = shutil.copyfile(SAMPLE_FILE, tmp_path / "ct.nrrd"), tmp_path / "out.nrrd"
    out.write_text("mine")
    assert "exists" in command("segment", scan, "-o", out)[2]
    assert out.read_text() == "mine"
    assert command("segment", scan, "-o", out, "--overwrite")[0] == 0
    mask = small_atlas / "case0" / "structures" / "Parotid_L.nrrd"
    for words in (
        ("segment", scan, "-o", scan),
        ("segment", scan, "-o", out, "--probability", scan),
        ("segment", scan, "-o", mask, "--atlas", small_atlas),
        ("train", small_atlas, "-o", mask),
        ("export", out, "--scan", scan, "-o", scan),
    ):
        assert "one of the inputs" in command(*words, "--overwrite")[2]
    assert scan.read_bytes() == SAMPLE_FILE.read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("neck.nrrd -o out/a.nrrd", "no head found"),
        ("junk.nrrd -o out/a.nrrd", "junk.nrrd"),
        ("absent.nrrd -o out/a.nrrd", "does not exist"),
        ("ct.nrrd -o out/a.txt", "unknown extension"),
        ("ct.nrrd -o out/a.dcm", "not DICOM"),
        ("ct.nrrd -o out/a.nrrd --atlas empty", "is empty"),
        ("ct.nrrd -o out/a.nrrd --model junk.nrrd", "not a ParotidSeg model"),
        ("ct.nrrd -o out/a.nrrd --method nlm", "needs --atlas"),
        ("ct.nrrd -o out/a.nrrd --preview out/a.nrrd", "same name"),
        ("ct.nrrd -o junk.nrrd/a.nrrd", "cannot write"),
    ],
)
def test_bad_input_gets_a_message_and_no_file(tmp_path, monkeypatch, command, words, message):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(SAMPLE_FILE, "ct.nrrd")
    sitk.WriteImage(sample()[:12, :, :].to_image(), "neck.nrrd")
    (tmp_path / "junk.nrrd").write_text("junk")
    (tmp_path / "empty").mkdir()
    code, _, error = command("segment", *words.split())
    assert (code, message in error) == (2 if "--atlas" in message else 1, True), error
    assert not (tmp_path / "out").exists()


def test_a_setting_that_the_method_ignores_is_refused(small_atlas, tmp_path, command):
    assert "add --method nlm" in command("train", small_atlas, "-o", tmp_path / "model", "--search", "full")[2]


def test_events_are_json_lines(tmp_path, command):
    events = [json.loads(line) for line in command("demo", "-o", tmp_path, "--events")[1].splitlines()]
    assert ("pid" in events[0], "step" in events[1]) == (True, True)
    assert [gland["side"] for gland in events[-1]["result"]["glands"]] == ["left", "right"]


def test_help_loads_no_heavy_package():
    script = "import sys, ParotidSegLib.cli; assert not {'numpy', 'SimpleITK', 'joblib'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_dicom_to_rtstruct_loads_no_package_that_it_does_not_use(tmp_path):
    write_series(sample().to_image(), tmp_path / "ct")
    script = """import sys, ParotidSegLib.cli
assert ParotidSegLib.cli.main(sys.argv[1:]) == 0
assert not {'SimpleITK', 'requests', 'joblib', 'sklearn'} & set(sys.modules)
import requests"""
    subprocess.run([sys.executable, "-c", script, "segment", tmp_path / "ct", "-o", tmp_path / "rs.dcm"], check=True)
