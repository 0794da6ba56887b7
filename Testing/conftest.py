"""Fixtures that every test folder shares."""

import os
from pathlib import Path

import pytest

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
