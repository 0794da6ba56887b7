import pytest

from Testing.synthetic.atlas import write
from Testing.synthetic.heads import head


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Starting workers would take most of these tests' time. The command's tests use real ones."""
    monkeypatch.setattr(
        "ParotidSegLib.batch.run.in_workers", lambda work, items, jobs: ((key, work(items[key])) for key in items)
    )


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def scans(tmp_path):
    """A folder with the one scan p1."""
    return write(head(0)[0], tmp_path / "scans" / "p1.nrrd").parent
