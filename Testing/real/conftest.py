import pytest

from ParotidSegLib import read_scan, segment


@pytest.fixture(scope="session")
def atlas17(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas17")
    for case in sorted((data / "openkbp" / "atlas").iterdir())[:17]:
        (folder / case.name).symlink_to(case)
    return folder


@pytest.fixture(scope="session")
def validation(data):
    return data / "openkbp" / "validation"


@pytest.fixture(scope="session")
def planning(data):
    return read_scan(data / "planning-ct")


@pytest.fixture(scope="session")
def planning_result(planning, builtin):
    return segment(planning, builtin)
