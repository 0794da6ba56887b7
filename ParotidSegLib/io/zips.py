"""The files inside a zip file, as paths that are read where they lie. A member's name is never a path on disk."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    _SystemPath = Path
else:
    _SystemPath = type(Path())  # Python 3.11 cannot extend Path itself.

_LARGEST_BYTES = 2**31
"""A member is held in memory whole. An enhanced CT of 2,000 slices takes half of this."""
_ANY_RATIO_BYTES, _BEST_RATIO = 2**24, 500
"""A large member that packs better than this is filler, whose reading could take hours."""
_OPEN_ARCHIVES = 32
"""Opening one reads its whole directory. More helps a series that is spread over more, and costs file handles."""


class Member(_SystemPath):
    """`export.zip/17-CT5.dcm` is the member at place 17 of that archive, whatever folder it has in there."""

    def with_segments(self, *segments: Any) -> Path:  # type: ignore[override]
        return Path(*segments)

    @property
    def parent(self) -> Path:  # type: ignore[override]
        return Path(str(self)).parent

    @property
    def inner(self) -> PurePosixPath:
        """Its name as the archive gives it."""
        return _inner(self._entry()[1])

    def exists(self, **_: Any) -> bool:
        return self.parent.is_file()

    def stat(self, **_: Any) -> Any:
        """The archive's, with the member's size."""
        state = self.parent.stat()
        fields = {name: getattr(state, name) for name in dir(state) if name.startswith("st_")}
        return SimpleNamespace(**fields | {"st_size": self._entry()[1].file_size})

    def open(self, *_: Any, **__: Any) -> Any:
        """For reading bytes, all of which have matched the archive's checksum."""
        return io.BytesIO(_content(*self._entry()))

    def _entry(self) -> tuple[zipfile.ZipFile, zipfile.ZipInfo]:
        archive = _archive(self.parent)
        return archive, archive.infolist()[int(self.name.partition("-")[0])]


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not isinstance(path, Member)


def members(path: Path) -> list[Member]:
    """The files of a zip file, in order of name. Raises OSError."""
    infos = sorted(enumerate(_archive(path).infolist()), key=lambda entry: entry[1].filename)
    return [
        Member(path, f"{place}-{re.sub(r'[^-.0-9A-Za-z]', '_', _inner(info).name)}")
        for place, info in infos
        if not info.filename.endswith("/")
    ]


def open_start(path: Path) -> BinaryIO:
    """Open any file to read its first part. Of a member, no more is unpacked than is read."""
    return _stream(*path._entry()) if isinstance(path, Member) else path.open("rb")


def close_archives() -> None:
    """Windows neither moves nor deletes a file that is open."""
    _content.cache_clear()
    _opened.cache_clear()


def _inner(info: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(info.filename.replace("\\", "/"))


def _archive(path: Path) -> zipfile.ZipFile:
    state = path.stat()
    return _opened(path, state.st_size, state.st_mtime_ns, state.st_ino)


@lru_cache(_OPEN_ARCHIVES)
def _opened(path: Path, *_state: int) -> zipfile.ZipFile:
    with _unzipping():
        return zipfile.ZipFile(path)


def _stream(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> BinaryIO:
    if info.flag_bits & 1:
        raise OSError(0, "the zip file has a password, so unpack it first")
    if info.file_size > min(_LARGEST_BYTES, max(_ANY_RATIO_BYTES, _BEST_RATIO * info.compress_size)):
        raise OSError(0, "it would unpack to an implausible size")
    with _unzipping():
        return io.BufferedReader(archive.open(info))  # type: ignore[type-var]


@lru_cache(1)
def _content(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with _unzipping(), _stream(archive, info) as stream:
        return stream.read(info.file_size + 1)


@contextmanager
def _unzipping() -> Iterator[None]:
    """Each compression has exceptions of its own, and their words quote the member's name."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except NotImplementedError as error:
        raise OSError(0, "the zip file has a compression that is not read, so unpack it first") from error
    except Exception as error:
        raise OSError(0, "the zip file is truncated or corrupt") from error
