"""Where prepared cases and trained models are kept between runs. They hold patient data, so only the owner may read."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import ParotidSegError
from .reading import AtlasCase


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()[:24]


def case_key(case: AtlasCase) -> str:
    """Changes when one of the case's files, or the choice of its structures, does."""
    states = []
    for path in case.files:
        state = path.stat() if path.exists() else None
        states.append([str(path.absolute()), state and (state.st_size, state.st_mtime_ns, state.st_ctime_ns)])
    return key_of(states, sorted(case.names.items()))


def cache_folder(atlas: Path) -> Path:
    from platformdirs import user_cache_path

    root = Path(os.environ.get("PAROTIDSEG_CACHE") or user_cache_path("parotidseg", appauthor=False))
    folder = root / hashlib.sha256(os.fsencode(atlas.resolve())).hexdigest()[:24]
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise ParotidSegError(
            f"cannot make the cache {folder}: {error.strerror}; set PAROTIDSEG_CACHE to a folder that you can write"
        ) from error
    return folder


def drop_stale(folder: Path, keys: Iterable[str]) -> None:
    """Delete what was made from files that have changed or gone. A cached file's name starts with its key."""
    current = set(keys)
    for path in folder.iterdir():
        if path.is_file() and path.name.partition(".")[0] not in current:
            path.unlink(missing_ok=True)
