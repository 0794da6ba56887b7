"""What may be replaced: ParotidSeg's own unedited result of the same scan. Whatever else is in the way is kept."""

import itertools
import shutil
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

from .. import files
from ..errors import ParotidSegError
from .digests import scan_digest
from .images.image_file import read_metadata
from .listing import image_extension
from .provenance import FIELD, ID_DIGITS, Mark
from .scan import Scan
from .structures.choice import choose_glands
from .structures.label_file import file_structures

KEPT_SUFFIX = ".bak"
_PNG_HEADER_BYTES = 33
_START_BYTES = 256
"""Enough for DICOM's preamble, and for the mark of a PNG."""


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = (), add_to: Path | None = None) -> None:
    """Refuse to replace an input or someone else's DICOM object, ever, or any other file unless `overwrite` is set."""
    files.check_output(path, overwrite=True, inputs=inputs)
    _refuse_foreign_dicom(path, add_to)
    files.check_output(path, overwrite=overwrite)


def keep_if_foreign(path: Path, scan: Scan, add_to: Path | None = None) -> Path | None:
    """Before a file is replaced, copy it to a new name, which is returned, unless nothing would be lost with it."""
    _refuse_foreign_dicom(path, add_to)
    if not _start(path) or _is_own_result(path, scan):
        return None
    names = (path.with_name(f"{path.name}.{number}{KEPT_SUFFIX}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    with files.atomic(kept) as partial:
        shutil.copy2(path, partial)
    return kept


def kept_note(kept: Path) -> str:
    return f"The earlier file may hold more than an unedited result of this scan, so it is kept as {kept.name}"


def marked_png(png: bytes, mark: Mark) -> bytes:
    chunk = b"tEXtComment\0" + str(mark.of()).encode()
    comment = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:_PNG_HEADER_BYTES] + comment + png[_PNG_HEADER_BYTES:]


def _refuse_foreign_dicom(path: Path, add_to: Path | None) -> None:
    """A copy of a structure set gives way only to a new copy of that set, `add_to`."""
    if add_to and path.exists() and add_to.exists() and path.samefile(add_to):
        raise ParotidSegError(f"{path} is the set to add to, which is never changed; give the copy another name")
    if _is_dicom(path):
        from .dicom.marks import is_copy_of, is_own_object

        if not (is_own_object(path) or (add_to and is_copy_of(path, add_to))):
            raise ParotidSegError(
                f"{path} is a DICOM object that is not ParotidSeg's alone, or that was approved or added to since; "
                "it is never replaced, so choose another output"
            )


def _is_own_result(path: Path, scan: Scan) -> bool:
    try:
        if _is_dicom(path):
            from .dicom.marks import is_own_object

            if not is_own_object(path):
                return False
            mark = None
        elif image_extension(path):
            mark = Mark.parse(read_metadata(path).get(FIELD, ""))
        else:
            mark = Mark.parse(_start(path).decode("latin-1"))
        if mark and not mark.glands:  # A probability map or a preview.
            return mark.scan == scan_digest(scan)[:ID_DIGITS]
        structures = file_structures(path, scan)
        glands = choose_glands(structures, {}, scan.volume.grid).glands.values()
    except ParotidSegError:
        return False
    return (
        len(glands) == len(structures)
        and all(gland.awaits_review for gland in glands)
        and {gland.mark.scan for gland in glands} == {scan_digest(scan)[:ID_DIGITS]}
    )


def _is_dicom(path: Path) -> bool:
    """By its content, whatever its name: after a preamble, or starting with group 2 or 8 in either byte order."""
    start = _start(path)
    return start[128:132] == b"DICM" or start[:2] in (b"\2\0", b"\x08\0", b"\0\x08")


def _start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_START_BYTES)
    except OSError as error:
        raise ParotidSegError(f"cannot tell what {path} holds: {error.strerror}; choose another output") from error
