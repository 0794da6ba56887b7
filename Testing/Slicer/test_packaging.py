"""The tree that CMake installs, and the catalogue entry."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from packaging.requirements import Requirement

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="module")
def installed(needs, tmp_path_factory):
    needs(shutil.which("cmake"), "cmake")
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("installed here é")
    subprocess.run(["cmake", "-S", ROOT, "-B", build, f"-DSlicer_DIR={HERE}"], check=True)
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    return prefix / "qt-scripted-modules"


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_everything_is_installed(installed):
    library = {"ParotidSegLib" / path for path in files(ROOT / "ParotidSegLib")}
    assert Path("ParotidSegLib/data/builtin.parotidseg") in library
    assert files(installed) == library | files(ROOT / "ParotidSeg") - {Path("CMakeLists.txt")}


def test_the_installed_module_segments_with_the_library_beside_it(installed, run_clicks):
    tests = "segment.py::test_one_click_shows_both_glands", "console.py::test_the_library_is_the_one_beside_the_module"
    run_clicks(*tests, module=installed, LIBRARY_PARENT=str(installed))


def test_the_catalogue_can_read_the_entry():
    """The catalogue does not run CMake: it takes the addresses from the text."""
    entry = json.loads((ROOT / "ParotidSeg.json").read_text())
    assert {"$schema", "category"} <= entry.keys()
    repository = entry["scm_url"].removesuffix(".git")
    assert repository.rpartition("/")[2].startswith("Slicer")
    values = dict(re.findall(r'set\(EXTENSION_(\w+) "([^"]+)"\)', (ROOT / "CMakeLists.txt").read_text()))
    assert values["HOMEPAGE"] == repository
    for address in (values["ICONURL"], *values["SCREENSHOTURLS"].split()):
        assert (ROOT / address.removeprefix(f"{repository}/raw/{entry['scm_revision']}/")).is_file(), address


def test_the_requirements_allow_the_last_faiss_for_macos_13():
    lines = (ROOT / "ParotidSegLib" / "requirements.txt").read_text().splitlines()
    (faiss,) = (Requirement(line.partition("#")[0]) for line in lines if line.startswith("faiss"))
    assert "1.12.0" in faiss.specifier
