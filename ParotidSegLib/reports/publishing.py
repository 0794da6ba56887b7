"""Writing a report over an earlier one, which a user may have written in or may have open."""

import hashlib
import os
from itertools import count
from pathlib import Path

from ..errors import FileInUse
from ..files import replace, write_bytes
from ..progress import Notify


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def unused_path(folder: Path, name: str, suffix: str = "") -> Path:
    """The first of `name-1`, `name-2`... that is free."""
    return next(path for number in count(1) if not os.path.lexists(path := folder / f"{name}-{number}{suffix}"))


def publish(path: Path, content: bytes, last_checksum: str, notify: Notify) -> Path:
    """Write a report and return where it is. `last_checksum` is that of what we wrote there before, if known.

    Any other file there is renamed and never parsed, so it is kept whole however a spreadsheet saved it.
    """
    try:
        found = checksum(path.read_bytes()) if path.is_file() else None
        if found == checksum(content):
            return path
        if found and checksum(content) == last_checksum:
            notify(f"{path.name} holds your changes and there is nothing new, so it stays as it is")
            return path
        if found and found != last_checksum:
            replace(path, kept := unused_path(path.parent, f"{path.stem}-earlier", path.suffix))
            notify(f"the earlier {path.name} may hold your changes, and is kept as {kept.name}")
        write_bytes(path, content)
        return path
    except (FileInUse, PermissionError):
        write_bytes(beside := unused_path(path.parent, f"{path.stem}-new", path.suffix), content)
        notify(f"{path.name} is open in another program or read-only, and is out of date; the new one is {beside.name}")
        return beside
