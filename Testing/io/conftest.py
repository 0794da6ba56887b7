import pytest

from ParotidSegLib.io.labels import can_write_dicom_seg
from Testing.synthetic.volumes import label_map, phantom


@pytest.fixture
def ct():
    return phantom()[0]


@pytest.fixture
def masks():
    return phantom()[1]


@pytest.fixture
def labels(masks):
    return label_map(masks)


@pytest.fixture
def highdicom_if(needs):
    return lambda wanted=True: needs(not wanted or can_write_dicom_seg(), "highdicom with pydicom 3")


@pytest.fixture(autouse=True)
def silent_libraries(capfd):
    """Whatever a file holds, no library's complaints reach the user."""
    yield
    assert capfd.readouterr() == ("", "")
