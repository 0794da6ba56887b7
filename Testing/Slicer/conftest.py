"""Starting the host. Slicer's libraries never enter pytest's own process."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

collect_ignore = ["clicks", "host"]


@pytest.fixture(scope="session")
def slicer_command(needs, tmp_path_factory):
    """Runs the host with Slicer's options. Any library but the one beside the module is a decoy that cannot load."""
    needs(find_spec("slicer_core") and find_spec("PyQt5"), "slicer-core and PyQt5")
    decoy = tmp_path_factory.mktemp("decoy")
    (decoy / "ParotidSegLib").mkdir()
    (decoy / "ParotidSegLib" / "__init__.py").write_text(
        "raise ImportError('this is not the library beside the module')"
    )

    def run(*options, **variables):
        home = tmp_path_factory.mktemp("home")
        path = os.pathsep.join(map(str, (HERE, decoy)))
        environment = {**os.environ, "PYTHONPATH": path, "QT_QPA_PLATFORM": "offscreen", **variables}
        command = [sys.executable, "-m", "host", "--home", home, *options]
        return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, timeout=900)

    return run


@pytest.fixture(scope="session")
def command_labels(tmp_path_factory):
    """The plain command's result on the embedded sample, with its events beside it."""
    labels, sample = tmp_path_factory.mktemp("command") / "labels.nrrd", ROOT / "ParotidSegLib" / "data" / "sample.nrrd"
    command = [sys.executable, "-m", "ParotidSegLib", "segment", sample, "-o", labels, "--events"]
    labels.with_suffix(".events").write_bytes(subprocess.check_output(command, cwd=ROOT))
    return labels


@pytest.fixture(scope="session")
def run_clicks(slicer_command, command_labels):
    """Runs tests from clicks/ inside the host, and fails with their report."""

    def run(*tests, module=ROOT / "ParotidSeg", **variables):
        options = ["--additional-module-path", module, "--python-script", HERE / "clicks" / "run.py", "--"]
        paths = [HERE / "clicks" / test for test in tests]
        done = slicer_command(*options, *paths, COMMAND_LABELS=str(command_labels), **variables)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
