import sys

import pytest

from ParotidSegLib.io.listing import files_under, unique_names


def steps(call):
    """Lines of Python that a call runs."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)
    return count


def test_names_that_clash_are_numbered():
    choices = [("a", "a.nii"), ("A", "a.NII"), ("a", "a.nii"), ("a.nii-2", "x"), ("b", "b.nii")]
    assert unique_names(choices) == ["a.nii", "a.NII-3", "a.nii-4", "a.nii-2", "b"]


def test_naming_is_linear():
    few, many = (steps(lambda count=count: unique_names([("ct", "ct")] * count)) for count in (30, 300))
    assert many < 11 * few


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
def test_a_broken_link_is_listed_and_a_loop_is_followed_once(tmp_path):
    (tmp_path / "gone.dcm").symlink_to(tmp_path / "nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "Thumbs.db").touch()
    assert files_under(tmp_path) == [tmp_path / "gone.dcm"]
