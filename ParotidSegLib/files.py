"""Writing files so that a crash or a slip of the keyboard loses nothing."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import ParotidSegError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` only if the block ends without an error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as folder:
            partial = Path(folder, path.name)
            yield partial
            partial.replace(path)
    except OSError as error:
        raise ParotidSegError(f"cannot write {path}: {error.strerror or error}") from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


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
