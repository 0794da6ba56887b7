"""Listing folders, and telling files apart without reading them."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import ParotidSegError
from ..files import PARTIAL_PREFIX
from .zips import open_start

SEGMENTATION = ".seg.nrrd"
IMAGE_EXTENSIONS = (SEGMENTATION, ".nrrd", ".nhdr", ".nii.gz", ".nii", ".mha", ".mhd")
_DOCUMENTS = (
    ".bak",
    ".txt",
    ".md",
    ".csv",
    ".tsv",
    ".json",
    ".xml",
    ".html",
    ".log",
    ".pdf",
    ".png",
    ".jpg",
    ".xlsx",
    ".docx",
)
_LITTER = {
    ".ds_store",
    ".spotlight-v100",
    ".fseventsd",
    ".directory",
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "$recycle.bin",
    "system volume information",
    "@eadir",
    "lost+found",
}
_UNREAD_FORMATS = {
    **dict.fromkeys(
        (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".iso"), "an archive; unpack it"
    ),
    **dict.fromkeys((".mrb", ".mrml"), "a Slicer scene; save its CT as NRRD"),
    **dict.fromkeys(
        (".hdr", ".img"), "Analyze, which leaves left and right unknown, or a NIfTI pair; give one .nii file, or DICOM"
    ),
    **dict.fromkeys(
        (".mgz", ".mgh", ".mnc", ".vtk", ".vti", ".gipl", ".tif", ".tiff"), "a format that is not read; convert it"
    ),
}
_DIRECTORY_CLASS = b"1.2.840.10008.1.3.10"
_FIRST_TAG = re.compile(rb"[\2\x08]\0[\0-\x70]\0|\0[\2\x08]\0[\0-\x70]")
"""How DICOM without a preamble starts, in either byte order."""


def image_extension(path: Path) -> str:
    """The extension in lower case, or "" if it is not an image format's."""
    name = path.name.lower()
    return next((extension for extension in IMAGE_EXTENSIONS if name.endswith(extension)), "")


def stem(path: Path) -> str:
    """The name without its image extension."""
    return path.name[: len(path.name) - len(image_extension(path))]


def is_document(path: Path) -> bool:
    return path.name.lower().endswith(_DOCUMENTS)


def is_litter(name: str) -> bool:
    """Whether an operating system, or an unfinished write, left it."""
    return name.lower() in _LITTER or name.startswith(("._", ".Trash", PARTIAL_PREFIX))


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does, with or without a preamble. An index is not counted."""
    if image_extension(path) or is_document(path) or path.stem.upper() == "DICOMDIR":
        return False
    try:
        with open_start(path) as file:
            start = file.read(256)
    except Exception as error:  # A zip file's codecs each have their own.
        raise unreadable(path, getattr(error, "strerror", None) or "it is truncated or corrupt") from error
    if _DIRECTORY_CLASS in start:
        return False
    suffix = path.suffix.lower()
    return (
        suffix in (".dcm", ".ima") or start[128:132] == b"DICM" or (bool(_FIRST_TAG.match(start)) and suffix != ".raw")
    )


def unread_format(path: Path) -> str:
    """What a file is, and the remedy, if its name says that it may hold a scan in a form that is not read."""
    suffix = path.suffix.lower()
    return f"{suffix} is {_UNREAD_FORMATS[suffix]}" if suffix in _UNREAD_FORMATS and not image_extension(path) else ""


def unreadable(path: Path, reason: object = "it is truncated or corrupt") -> ParotidSegError:
    return ParotidSegError(f"cannot read {path}: {reason}; copy or export it again")


def unsupported(path: Path, trait: str, remedy: str) -> ParotidSegError:
    """For a file that is intact, as far as is known."""
    return ParotidSegError(f"cannot read {path}: {trait}; {remedy}")


def sides_unknown(path: Path, fault: str) -> ParotidSegError:
    return ParotidSegError(f"{path} {fault}, so left and right are unknown; convert or export it again from the CT")


def find_file(path: Path) -> Path:
    """The path, or the one that exists and differs only in how accents are encoded, as after a copy from a Mac."""
    if str(path).isascii() or path.exists() or path.parent == path:
        return path
    folder = find_file(path.parent)
    spellings = (folder / unicodedata.normalize(form, path.name) for form in ("NFC", "NFD"))
    return next((spelling for spelling in spellings if spelling.exists()), folder / path.name)


def entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files and the sub-folders, sorted, without hidden ones and those that operating systems leave."""
    try:
        with os.scandir(folder) as listing:
            found = [entry for entry in listing if entry.name[0] != "." and not is_litter(entry.name)]
    except OSError as error:
        raise ParotidSegError(f"cannot open the folder {folder}: {error.strerror}; check the path") from error
    found.sort(key=lambda entry: entry.name)
    # A broken link counts as a file, so that reading it is an error and not a silent omission.
    files = [folder / entry.name for entry in found if entry.is_file() or not Path(entry).exists()]
    return files, [folder / entry.name for entry in found if entry.is_dir()]


def files_under(folder: Path, skip: Iterable[Path] = (), faults: dict[Path, str] | None = None) -> list[Path]:
    """Every file at any depth outside the folders to skip. Links are followed, to each folder once.

    A folder that cannot be opened is an error or, if `faults` is given, an entry there.
    """
    seen = {path.resolve() for path in skip}
    found, pending = [], [folder]
    while pending:
        current = pending.pop()
        if (real := current.resolve()) not in seen:
            seen.add(real)
            try:
                files, folders = entries(current)
            except ParotidSegError as error:
                if faults is None:
                    raise
                faults[current] = str(error)
                continue
            found += files
            pending += reversed(folders)
    return found


def unique_names(choices: Sequence[tuple[str, str]]) -> list[str]:
    """Names that differ even where letter case is ignored.

    Each case has a short name, and a full one for when that clashes. What is alike even then is numbered.
    """
    uses = Counter(short.casefold() for short, _ in choices)
    wanted = [short if uses[short.casefold()] == 1 else full for short, full in choices]
    reserved = {name.casefold() for name in wanted}
    names: dict[str, str] = {}
    last_number: dict[str, int] = {}
    for first_choice in wanted:
        name, number = first_choice, last_number.get(first_choice.casefold(), 1)
        while name.casefold() in names or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{first_choice}-{number}"
        names[name.casefold()], last_number[first_choice.casefold()] = name, number
    return list(names.values())
