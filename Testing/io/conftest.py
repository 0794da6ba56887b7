import pytest


@pytest.fixture(autouse=True)
def silent_libraries(capfd):
    """Whatever a file holds, no library's complaints reach the user."""
    yield
    assert capfd.readouterr() == ("", "")
