"""Where prepared cases and trained models are kept between runs. They hold patient data, so only the owner may read.

Each atlas has a folder of entries named `FILES.OPTIONS.KIND`, after a key of the files that the entry was made from
and a key of all else that it depends on. An entry is read whole, at once, so deleting one harms no running command.
"""

import hashlib
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import ParotidSegError
from ..files import PARTIAL_PREFIX, clear_partials, discard, write_bytes

_OWNER = "atlas-path"
"""The file that says whose folder this is."""
_KEPT_VARIANTS = 3
"""Of a model, or of one case: enough to go back and forth between settings, at a bounded cost in disk space."""
_KEPT_UNUSED_S = 30 * 24 * 3600
"""Trades training again after a long pause against keeping patient data that nobody uses."""
_KEY = "[0-9a-f]{24}"
_LIBRARY = Path(__file__).parents[1]


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def files_key(paths: Iterable[Path]) -> str:
    """Changes when one of the files does."""
    states = []
    for path in paths:
        state = path.stat() if path.exists() else None
        states.append([str(path.absolute()), state and (state.st_size, state.st_mtime_ns, state.st_ctime_ns)])
    return key_of(states)


@cache
def code_key(library: Path = _LIBRARY) -> str:
    """Changes with our code, our data (the template and the built-in model) and the packages that compute."""
    from importlib.metadata import distributions

    files = sorted(path for path in (*library.rglob("*.py"), *library.glob("data/*")) if path.is_file())
    required = re.findall(r"(?m)^[\w-]+", (library / "requirements.txt").read_text(encoding="utf-8"))
    versions = [[package.version for package in distributions(name=name)] for name in required]
    return key_of([hashlib.sha256(path.read_bytes()).hexdigest() for path in files], versions)


class AtlasCache:
    def __init__(self, atlas: Path) -> None:
        self._atlas = os.fsencode(atlas.resolve())
        self._folder = _root() / f"atlas-{key_of(self._atlas.hex())}"

    def entry(self, files: str, options: str, kind: str) -> Path:
        """Where an entry lies or is to be written. Asking counts as using it."""
        try:
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise ParotidSegError(
                f"cannot make the cache {self._folder}: {error.strerror}; "
                "set PAROTIDSEG_CACHE to a folder that you can write"
            ) from error
        if not (self._folder / _OWNER).exists():
            write_bytes(self._folder / _OWNER, self._atlas, private=True)
        path = self._folder / f"{files}.{options}.{kind}"
        for used in (self._folder, path):
            with suppress(OSError):
                os.utime(used)
        return path

    def prune(self, current_files: Collection[str]) -> None:
        """Delete what was made from files that have changed or gone, and all but the variants that were used last."""
        variants = defaultdict(list)
        for path in self._folder.glob("*.*.*"):
            files, _, kind = path.name.split(".", 2)
            with suppress(OSError):  # Another command was quicker.
                variants[files, kind].append((path.stat().st_mtime_ns, path))
        for (files, _), entries in variants.items():
            for _, path in sorted(entries, reverse=True)[_KEPT_VARIANTS if files in current_files else 0 :]:
                discard(path)


def sweep() -> None:
    """Clear the cache of atlases that are gone or unused, and of what version 0.1.0 or a killed command left.

    The cache may be a folder that the user chose, so nothing is touched that is not named as ours.
    """
    for folder in _root().glob("*/"):
        with suppress(OSError):
            if re.fullmatch(f"atlas-{_KEY}", folder.name):
                if _is_abandoned(folder):
                    discard(folder)
                clear_partials(folder)
            elif _is_of_first_version(folder):
                discard(folder)


def _root() -> Path:
    if chosen := os.environ.get("PAROTIDSEG_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("parotidseg", appauthor=False)


def _is_abandoned(folder: Path) -> bool:
    if time.time() - folder.stat().st_mtime > _KEPT_UNUSED_S:
        return True
    if not (folder / _OWNER).exists():  # It is being made, unless it has entries.
        return any(folder.glob("*.*.*"))
    return not any(Path(os.fsdecode((folder / _OWNER).read_bytes())).glob("[!.]*"))


def _is_of_first_version(folder: Path) -> bool:
    entry = re.compile(rf"{_KEY}\.[\w-]+\.(case|parotidseg|json)|{re.escape(PARTIAL_PREFIX)}.*")
    return bool(re.fullmatch(_KEY, folder.name)) and all(entry.fullmatch(path.name) for path in folder.iterdir())
