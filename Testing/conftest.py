"""Fixtures that every test folder shares."""

import os
from pathlib import Path

import pytest

from ParotidSegLib.workers import ONE_THREAD

if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has one core, and idle threads would spin on the others'.
    os.environ.update(ONE_THREAD)

DATA = Path(os.environ.get("PAROTIDSEG_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def require(available, what):
    """Skip a test that lacks something optional, except in CI, which must have everything."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def needs():
    return require


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    require(DATA.is_dir(), f"the real data in {DATA}")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAROTIDSEG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def small_atlas(tmp_path_factory):
    """Four synthetic cases. Tests must not change it."""
    from Testing.synthetic.heads import write_atlas

    return write_atlas(tmp_path_factory.mktemp("atlas"), range(4))


@pytest.fixture(scope="session")
def builtin():
    from ParotidSegLib import load_model

    return load_model()


@pytest.fixture
def command(capsys):
    """Runs the command in this process, and returns its exit code, output and error output."""
    from ParotidSegLib.cli import main

    def run(*words):
        return main(list(map(str, words))), *capsys.readouterr()

    return run


@pytest.fixture
def ct():
    from Testing.synthetic.volumes import phantom

    return phantom()[0]


@pytest.fixture
def masks():
    from Testing.synthetic.volumes import phantom

    return phantom()[1]


@pytest.fixture
def labels(masks):
    from Testing.synthetic.volumes import label_map

    return label_map(masks)


@pytest.fixture
def highdicom_if(needs):
    from ParotidSegLib.io.labels import can_write_dicom_seg

    return lambda wanted=True: needs(not wanted or can_write_dicom_seg(), "highdicom with pydicom 3")
