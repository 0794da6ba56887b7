import pytest

from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.sides import Side
from ParotidSegLib.volume import Volume
from Testing.synthetic.dicom import write_series
from Testing.synthetic.volumes import phantom


@pytest.fixture(scope="session")
def planned(tmp_path_factory):
    """The phantom's scan, read from DICOM, and the dataset of one slice."""
    folder = tmp_path_factory.mktemp("planned")
    slices = write_series(phantom()[0], folder)
    return read_scan(folder), slices[0]


@pytest.fixture
def gland(masks):
    return Volume.of_image(masks[Side.LEFT])
