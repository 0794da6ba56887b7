"""Reading and writing NRRD, NIfTI and MetaImage files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import numpy as np

from ...errors import ParotidSegError
from ...files import atomic, replace
from ...volume import Volume
from ..grid import check_geometry
from ..listing import SEGMENTATION, image_extension, unreadable
from .text_header import read_text_header

WRITABLE_EXTENSIONS = (".nrrd", SEGMENTATION, ".nii", ".nii.gz", ".mha")


def read_volume(path: Path) -> Volume:
    """A whole and undamaged 3D image, with its values as stored. Layers, if it has any, are a fourth and last axis."""
    with _reading(path):
        volume = _format(path).read_volume(path)
    check_geometry(volume.grid, path)
    return volume


def read_metadata(path: Path) -> dict[str, str]:
    """The text fields of a header, among them those that `write_image` was given. No voxel is read."""
    with _reading(path):
        return _format(path).read_metadata(path)


def stored_type(path: Path) -> np.dtype:
    with _reading(path):
        return _format(path).stored_type(path)


def write_image(path: Path, volume: Volume, metadata: Mapping[str, str] | None = None) -> None:
    """Write a compressed image, whole or not at all.

    Each value of `metadata` is one line of text. NIfTI has room only for 79 characters of `ITK_FileNotes`.
    """
    extension = image_extension(path)
    if extension not in WRITABLE_EXTENSIONS:
        raise ParotidSegError(f"cannot write {path}: use one of the extensions {', '.join(WRITABLE_EXTENSIONS)}")
    with atomic(path) as partial:
        plain = partial.with_name("image" + extension)  # The libraries want the extension in lower case.
        try:
            _format(path).write(plain, volume, metadata or {})
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; is the disk full?") from error
        replace(plain, partial)


def image_files(path: Path) -> list[Path]:
    """The file, and those that hold its voxels if it is a detached header."""
    if image_extension(path) in (".nhdr", ".mhd"):
        with suppress(OSError, ParotidSegError):  # Reading the image reports it.
            return list(dict.fromkeys([path, *read_text_header(path).data_files]))
    return [path]


def with_voxel_files(files: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(part for file in files for part in image_files(file)))


def _format(path: Path) -> ModuleType:
    if image_extension(path).startswith(".nii"):
        from . import nifti

        return nifti
    from . import itk_formats

    return itk_formats


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        reason = error.strerror or "it is truncated or corrupt"
        raise unreadable(Path(error.filename or path), reason) from error
    except ValueError as error:
        raise unreadable(path) from error
