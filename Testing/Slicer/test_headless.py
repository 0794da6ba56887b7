"""The shipped script, in a host with no main window that does not even list the module."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import SimpleITK as sitk

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "ParotidSeg" / "Scripts" / "headless.py"


def test_the_documented_line_gives_the_commands_labels(slicer_command, command_labels, tmp_path):
    (line,) = re.findall(r"^Slicer (.* segment .*)$", (ROOT / "docs" / "slicer.md").read_text(), re.MULTILINE)
    scan, labels = shutil.copy(ROOT / "ParotidSegLib" / "data" / "sample.nrrd", tmp_path), tmp_path / "glands é.nrrd"
    places = {str(SCRIPT.relative_to(ROOT)): SCRIPT, "ct.nrrd": scan, "glands.nrrd": labels}
    done = slicer_command(*(places.get(word, word) for word in shlex.split(line)))
    assert done.returncode == 0, done.stderr
    assert sitk.Hash(sitk.ReadImage(labels)) == sitk.Hash(sitk.ReadImage(command_labels))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [(["segment", "absent.nrrd", "-o", "out.nrrd"], 1, "absent.nrrd"), (["--install-packages", "segment"], 2, "usage")],
)
def test_it_exits_with_the_commands_code(slicer_command, arguments, code, message):
    done = slicer_command("--no-main-window", "--python-script", SCRIPT, "--", *arguments)
    assert done.returncode == code
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_it_exits_when_the_extension_is_broken(slicer_command, tmp_path):
    done = slicer_command("--no-main-window", "--python-script", shutil.copy(SCRIPT, tmp_path), "--", "demo")
    assert done.returncode == 1
    assert "ParotidSegSlicer" in done.stderr


def test_it_is_ascii_because_slicer_reads_it_in_the_locales_encoding():
    assert SCRIPT.read_bytes().isascii()
