import shutil
import subprocess

import numpy as np
import pytest

from Testing.synthetic.volumes import geometry, voxels


@pytest.fixture(autouse=True)
def silent_libraries(capfd):
    """Whatever a file holds, no library's complaints reach the user."""
    yield
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def run(needs):
    def run(program, *arguments):
        needs(shutil.which(program), program)
        result = subprocess.run([program, *map(str, arguments)], capture_output=True, encoding="latin-1")
        return result.stdout + result.stderr

    return run


@pytest.fixture
def assert_same():
    def check(scan, image):
        assert geometry(scan.image) == pytest.approx(geometry(image), abs=1e-4)
        assert np.array_equal(scan.volume.array, voxels(image))

    return check
