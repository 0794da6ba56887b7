"""Writing files so that a crash, a slip of the keyboard or a file held open loses nothing."""

import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .errors import FileInUse, ParotidSegError

PARTIAL_PREFIX = ".partial-"
RETRY_S = (0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.5)
"""Pauses while a file is held open: long enough for a virus scanner, short enough to say soon that Excel has it."""
ABANDONED_AFTER_S = 24 * 3600
"""For a folder that another computer made on a share, whose process cannot be looked up."""


@contextmanager
def atomic(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` only if the block ends without an error.

    The file, or folder, gets the usual permissions of its destination. A `private` file is its owner's alone.
    """
    with _partial_folder(path.parent, path, private) as folder:
        partial = folder / path.name
        yield partial
        if private:
            partial.chmod(0o600)
        if partial.is_dir() and path.is_dir():
            path.rmdir()  # Windows replaces no folder, not even an empty one.
        replace(partial, path)


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace their namesakes in `folder`: all, or after an error none."""
    with _partial_folder(folder, folder) as new, ExitStack() as undo:
        yield new
        earlier = new_folder(folder, ".earlier-")
        undo.callback(earlier.rmdir)  # which keeps any file that could not be put back
        for partial in sorted(new.iterdir()):
            path = folder / partial.name
            if path.exists():
                _patiently("replace", path, path.replace, earlier / path.name)
                undo.callback(replace, earlier / path.name, path)
            replace(partial, path)
            undo.callback(remove, path)
        undo.pop_all()
        discard(earlier)


def write_bytes(path: Path, content: bytes, *, private: bool = False) -> None:
    with atomic(path, private=private) as partial:
        partial.write_bytes(content)


def new_folder(parent: Path, prefix: str, *, private: bool = False) -> Path:
    """Make a folder whose name is new, and says which process on which computer made it.

    On Windows `tempfile` would not do: what leaves its folders stays owner-only, and it hangs on a read-only share.
    """
    folder = parent / f"{prefix}{_computer()}-{os.getpid()}-{os.urandom(3).hex()}"
    folder.mkdir(0o700 if private else 0o777)
    return folder


def clear_partials(parent: Path, prefix: str = PARTIAL_PREFIX, *, also_of_0_1_0: bool = True) -> None:
    """Delete the folders that killed processes left. One that is in use stays.

    Version 0.1.0's names say less, so look for those only where ParotidSeg alone writes.
    """
    with suppress(OSError):
        for folder in list(parent.glob(f"{prefix}*")):
            ending = folder.name.removeprefix(prefix)
            if _is_abandoned(folder, ending) or (also_of_0_1_0 and re.fullmatch(r"[a-z0-9_]{8}", ending)):
                shutil.rmtree(folder, ignore_errors=True)


def replace(source: Path, path: Path) -> None:
    _patiently("replace", path, source.replace, path)


def remove(path: Path) -> None:
    """Delete a file, or a folder with all that it holds, if it is there."""
    with suppress(FileNotFoundError):
        _patiently("delete", path, shutil.rmtree if path.is_dir() and not path.is_symlink() else os.unlink, path)


def discard(scrap: Path) -> None:
    """Delete what can be deleted. A scrap must neither fail finished work nor hide an error."""
    try:
        remove(scrap)
    except (FileInUse, OSError):
        shutil.rmtree(scrap, ignore_errors=True)  # One open file must not keep the others.


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to replace an input, ever, or any other file unless `overwrite` is set."""
    if not os.path.lexists(path):
        return
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ParotidSegError(f"{path} is one of the inputs, which are never replaced; choose another output")
    if path.is_dir():
        raise ParotidSegError(f"{path} is a folder; give the name of a file")
    if not overwrite:
        raise ParotidSegError(f"{path} exists; choose another output, or pass --overwrite to replace it")


@contextmanager
def _partial_folder(parent: Path, destination: Path, private: bool = False) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        clear_partials(parent, also_of_0_1_0=False)
        folder = new_folder(parent, PARTIAL_PREFIX, private=private)
        try:
            yield folder
        finally:
            discard(folder)
    except OSError as error:
        raise ParotidSegError(f"cannot write {destination}: {error.strerror or error}") from error


def _computer() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(folder: Path, ending: str) -> bool:
    if not (maker := re.fullmatch(r"([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{6}", ending)):
        return False
    if maker[1] != _computer():
        return time.time() - folder.stat().st_mtime > ABANDONED_AFTER_S
    if int(maker[2]) == os.getpid():
        return False
    import psutil

    return not psutil.pid_exists(int(maker[2]))


def _patiently(verb: str, path: Path, call: Callable[[Path], object], argument: Path) -> None:
    """Windows neither moves nor deletes a file that is open, and does not tell that from a lack of rights."""
    for pause_s in (0, *RETRY_S):
        time.sleep(pause_s)
        with suppress(PermissionError):
            call(argument)
            return
    raise FileInUse(f"cannot {verb} {path}: it is open in another program, or read-only; close it and try again")
