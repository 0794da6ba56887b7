"""Installing packages, with the real pip, from a folder of tiny wheels into a prefix of the test's own."""

import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import slicer
from host import dialogs, user
from ParotidSegSlicer import headless, installer

from ParotidSegLib.errors import ParotidSegError


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Offers `friendly`, `sociable`, which needs it, and `pushy`, which wants a newer `slicersown`."""
    site = sysconfig.get_path("purelib", vars={"base": tmp_path})
    for name, version, needs in (
        ("slicersown", "1.0", "pip"),
        ("slicersown", "2.0", "pip"),
        ("friendly", "1.0", "slicersown"),
        ("sociable", "1.0", "friendly"),
        ("pushy", "1.0", "slicersown>=2"),
    ):
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: {needs}\n"
            wheel.writestr(f"{info}/METADATA", fields)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
            wheel.writestr(f"{name}.py", "")
            if (name, version) == ("slicersown", "1.0"):
                wheel.extractall(site)
    variables = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path, "PIP_PREFIX": tmp_path, "PYTHONPATH": site}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(sys, "path", [site, *sys.path])
    monkeypatch.setattr(installer, "REQUIREMENTS", tmp_path / "requirements.txt")
    monkeypatch.setattr(installer, "SLICERS_OWN", ("slicersown",))

    def require(text):
        installer.REQUIREMENTS.write_text(text)
        installer.missing_packages.cache_clear()

    yield require
    installer.missing_packages.cache_clear()


def test_packages_are_installed_after_asking(panel, ct, instant, site, capsys):
    site("slicersown\n\n# a remark\nfriendly>=1  # another\nelsewhere; sys_platform == 'none'\n")
    assert user.run(panel, panel.segment_button, False).startswith("Slicer lacks the Python packages friendly;")
    with pytest.raises(ParotidSegError, match=r"install_packages\(\)"):
        panel.logic.segment(ct)
    assert headless.main(["demo"]) == 1
    assert "--install-packages" in capsys.readouterr().err

    assert user.run(panel, panel.segment_button, True).startswith("Done")
    assert "packages: friendly." in dialogs.questions[-1]
    assert (metadata.version("friendly"), metadata.version("slicersown")) == ("1.0", "1.0")


@pytest.mark.parametrize("requirement", ["pushy", "slicersown>=2"])
def test_slicers_own_packages_are_never_changed(panel, ct, site, requirement):
    site(requirement)
    message = user.run(panel, panel.segment_button, True)
    assert message.startswith("Could not install")
    assert "ERROR" in message, "pip's own words are shown"
    assert metadata.version("slicersown") == "1.0"
    assert panel.segment_button.enabled


@pytest.mark.parametrize(
    ("requirement", "written"), [("friendly", "METADATA"), ("friendly", "WHEEL"), ("sociable", "METADATA")]
)
def test_a_package_that_a_cancelled_pip_left_half_written_is_mended(
    panel, ct, instant, site, tmp_path, requirement, written
):
    packages = Path(sys.path[0])
    with zipfile.ZipFile(tmp_path / "friendly-1.0-py3-none-any.whl") as wheel:
        wheel.extract(f"friendly-1.0.dist-info/{written}", packages)
    site(requirement)
    assert user.run(panel, panel.segment_button, True).startswith("Done")
    assert (packages / "friendly.py").is_file() and (packages / f"{requirement}.py").is_file()


def test_a_package_with_no_build_for_this_system_does_not_just_blame_the_network(panel, ct, site):
    site("friendly>=9")
    assert "no build for this system" in user.run(panel, panel.segment_button, True)


def test_the_self_test_installs_the_packages_on_a_build_server_only(panel, instant, site, monkeypatch):
    site("friendly")
    with pytest.raises(ParotidSegError, match="lacks"):
        slicer.selfTests["ParotidSeg"]()
    monkeypatch.setattr(slicer.app, "testing", True)
    slicer.selfTests["ParotidSeg"]()
    assert metadata.version("friendly") == "1.0"
