"""Installing the library's packages into Slicer without changing any that it already has."""

import importlib
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from ParotidSegLib.errors import ParotidSegError

from . import LIBRARY
from .process import ChildPython
from .tasks import Task, private_folder

if TYPE_CHECKING:
    from importlib.metadata import Distribution

REQUIREMENTS = LIBRARY / "requirements.txt"
SLICERS_OWN = ("numpy", "scipy", "simpleitk", "pydicom", "pillow")


@cache
def missing_packages() -> dict[str, str]:
    """The requirements that are absent, too old or half-written, by package name."""
    absent, broken = _survey()
    return absent | broken


def require_packages(remedy: str) -> None:
    if missing := missing_packages():
        raise ParotidSegError(f"Slicer lacks the Python packages {', '.join(missing)}; {remedy}")


def install_packages() -> Task[None]:
    """Run pip with every installed package pinned, except an outdated one that is not Slicer's own."""
    missing_packages.cache_clear()
    if not (missing := missing_packages()):
        return
    yield {"progress": 0, "step": f"Installing {', '.join(missing)}"}
    yield from _pip(_survey()[0])
    # pip takes a half-written package for a whole one, even as another's dependency.
    yield from _pip(_survey()[1], "--ignore-installed", "--no-deps")
    require_packages("pip has run, so restart Slicer")


def _survey() -> tuple[dict[str, str], dict[str, str]]:
    """What to ask pip for: the listed packages that are absent or too old, and any needed one that is half-written.

    pip may write a wheel's metadata before its code, and writes the file INSTALLER after both.
    """
    from importlib import metadata  # Both are too slow to import while Slicer starts.

    from packaging.requirements import Requirement

    listed = [text for line in REQUIREMENTS.read_text().splitlines() if (text := line.partition("#")[0].strip())]
    absent, broken, needed = {}, {}, list(listed)
    for text in needed:  # It grows by what each package needs in turn.
        wanted = Requirement(text)
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            continue
        package = max(metadata.distributions(name=wanted.name), key=lambda each: all(_pin(each)), default=None)
        version = package and _pin(package)[1]
        ours = wanted.name.lower() not in SLICERS_OWN
        if ours and package and package.read_text("INSTALLER") is None and package.read_text("PKG-INFO") is None:
            broken[wanted.name] = f"{wanted.name}=={version}" if version else text
        elif text in listed and not (version and wanted.specifier.contains(version, prereleases=True)):
            absent[wanted.name] = text
        if ours and package and version:
            needed += set(package.requires or ()).difference(needed)
    return absent, broken


def _pin(package: "Distribution") -> tuple[str, str]:
    """Its name and version, which are empty if they were never written."""
    fields = package.metadata
    return fields.get("Name", ""), fields.get("Version", "")


def _pip(wanted: dict[str, str], *options: str) -> Task[None]:
    from importlib import metadata

    from packaging.utils import canonicalize_name

    if not wanted:
        return
    may_change = set(map(canonicalize_name, wanted)).difference(SLICERS_OWN)
    pins: dict[str, str] = {}
    for name, version in map(_pin, metadata.distributions()):
        if version and canonicalize_name(name) not in may_change:
            pins.setdefault(canonicalize_name(name), f"{name}=={version}\n")
        yield None
    with private_folder() as folder:
        constraints = folder / "constraints.txt"
        constraints.write_text("".join(pins.values()))
        options += ("--only-binary", ":all:", "--disable-pip-version-check", "--constraint", str(constraints))
        with closing(ChildPython(["-m", "pip", "install", *options, *wanted.values()], folder)) as pip:
            yield from pip.polls()
    importlib.invalidate_caches()
    missing_packages.cache_clear()
    if pip.exit_code:
        raise ParotidSegError(
            f"could not install {', '.join(wanted)}. There may be no network, no right to write to Slicer's folder, "
            f"or no build for this system. pip says:\n{pip.last_words}"
        )
