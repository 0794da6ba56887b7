"""Listing folders, and telling files apart without reading them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import ParotidSegError

SEGMENTATION = ".seg.nrrd"
IMAGE_EXTENSIONS = (SEGMENTATION, ".nrrd", ".nhdr", ".nii.gz", ".nii", ".mha", ".mhd")
_DOCUMENTS = (".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".html", ".log", ".pdf", ".png", ".jpg", ".xlsx", ".docx")
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir", "lost+found"}


def image_extension(path: Path) -> str:
    """The extension in lower case, or "" if it is not an image format's."""
    name = path.name.lower()
    return next((extension for extension in IMAGE_EXTENSIONS if name.endswith(extension)), "")


def stem(path: Path) -> str:
    """The name without its image extension."""
    return path.name[: len(path.name) - len(image_extension(path))]


def is_document(path: Path) -> bool:
    return path.name.lower().endswith(_DOCUMENTS)


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does, with or without a preamble. An index is not counted."""
    if image_extension(path) or is_document(path) or path.stem.upper() == "DICOMDIR":
        return False
    if path.suffix.lower() in (".dcm", ".ima"):
        return True
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise unreadable(path, error.strerror) from error
    return start[128:] == b"DICM" or (start[:2] in (b"\2\0", b"\x08\0") and path.suffix.lower() != ".raw")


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
            found = [entry for entry in listing if entry.name[0] != "." and entry.name.lower() not in _LITTER]
    except OSError as error:
        raise ParotidSegError(f"cannot open the folder {folder}: {error.strerror}; check the path") from error
    found.sort(key=lambda entry: entry.name)
    broken_links = [entry for entry in found if entry.is_symlink() and not Path(entry).exists()]
    files = [folder / entry.name for entry in found if entry.is_file() or entry in broken_links]
    return files, [folder / entry.name for entry in found if entry.is_dir()]


def files_under(folder: Path, skip: Iterable[Path] = ()) -> list[Path]:
    """Every file at any depth outside the folders to skip. Links are followed, to each folder once."""
    seen = {path.resolve() for path in skip}
    found, pending = [], [folder]
    while pending:
        current = pending.pop()
        if (real := current.resolve()) not in seen:
            seen.add(real)
            files, folders = entries(current)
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
    for first_choice in wanted:
        name, number = first_choice, 1
        while name.casefold() in names or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{first_choice}-{number}"
        names[name.casefold()] = name
    return list(names.values())
