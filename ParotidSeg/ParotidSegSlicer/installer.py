"""Installing the library's packages into Slicer without changing any that it already has."""

import importlib
from contextlib import closing
from functools import cache

from ParotidSegLib.errors import ParotidSegError

from . import LIBRARY
from .process import ChildPython
from .tasks import Task, private_folder

REQUIREMENTS = LIBRARY / "requirements.txt"
SLICERS_OWN = ("numpy", "scipy", "simpleitk", "pydicom", "pillow")


@cache
def missing_packages() -> dict[str, str]:
    """The requirements that are absent or too old, by package name."""
    from importlib import metadata  # Both are too slow to import while Slicer starts.

    from packaging.requirements import Requirement

    missing = {}
    for line in REQUIREMENTS.read_text().splitlines():
        if not (text := line.partition("#")[0].strip()):
            continue
        wanted = Requirement(text)
        if wanted.marker and not wanted.marker.evaluate():
            continue
        installed = next(iter(metadata.distributions(name=wanted.name)), None)
        if not installed or not wanted.specifier.contains(installed.version, prereleases=True):
            missing[wanted.name] = text
    return missing


def require_packages(remedy: str) -> None:
    if missing := missing_packages():
        raise ParotidSegError(f"Slicer lacks the Python packages {', '.join(missing)}; {remedy}")


def install_packages() -> Task[None]:
    """Run pip with every installed package pinned, except an outdated one that is not Slicer's own."""
    from importlib import metadata

    from packaging.utils import canonicalize_name

    missing_packages.cache_clear()
    if not (missing := missing_packages()):
        return
    yield {"progress": 0, "step": f"Installing {', '.join(missing)}"}
    may_change = set(map(canonicalize_name, missing)).difference(SLICERS_OWN)
    pins: dict[str, str] = {}
    for package in metadata.distributions():
        if package.name and (name := canonicalize_name(package.name)) not in may_change:
            pins.setdefault(name, f"{name}=={package.version}\n")
        yield None
    with private_folder() as folder:
        constraints = folder / "constraints.txt"
        constraints.write_text("".join(pins.values()))
        options = ["--only-binary", ":all:", "--disable-pip-version-check", "--constraint", str(constraints)]
        with closing(ChildPython(["-m", "pip", "install", *options, *missing.values()], folder)) as pip:
            yield from pip.polls()
    importlib.invalidate_caches()
    missing_packages.cache_clear()
    if pip.exit_code:
        raise ParotidSegError(
            f"could not install {', '.join(missing)}; check the network connection and that you may write to "
            f"Slicer's folder\n{pip.last_words}"
        )
    require_packages("pip has run, so restart Slicer")
