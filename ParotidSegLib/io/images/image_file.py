"""Reading and writing NRRD, NIfTI and MetaImage files."""

import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import ParotidSegError
from ...files import atomic
from ..grid import check_size
from ..itk_calls import itk_path, quiet
from ..listing import SEGMENTATION, image_extension, unreadable
from .nifti import read_nifti
from .voxel_data import locate

WRITABLE_EXTENSIONS = (".nrrd", SEGMENTATION, ".nii", ".nii.gz", ".mha")


def image_files(path: Path) -> list[Path]:
    """The file, and those that hold its voxels if it is a detached header."""
    if image_extension(path) in (".nhdr", ".mhd"):
        with suppress(OSError):  # Reading the image reports it.
            return list(dict.fromkeys([path, *locate(path).files]))
    return [path]


def read_header(path: Path) -> sitk.ImageFileReader:
    """The geometry and metadata of an NRRD or MetaImage file."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(path))
    reader.SetImageIO(_image_io(path))
    try:
        with _silence(path):
            reader.ReadImageInformation()
    except RuntimeError as error:
        raise unreadable(path, "it is missing, truncated or corrupt, or its data file is") from error
    return reader


def read_image(path: Path) -> sitk.Image:
    """A whole and undamaged 3D image, with its values and geometry as stored."""
    try:
        return read_nifti(path) if _image_io(path) == "NiftiImageIO" else _read_with_itk(path)
    except OSError as error:
        raise unreadable(Path(error.filename or path), error.strerror) from error


def write_image(path: Path, image: sitk.Image) -> None:
    """Write a compressed image, whole or not at all."""
    extension = image_extension(path)
    if extension not in WRITABLE_EXTENSIONS:
        raise ParotidSegError(f"cannot write {path}: use one of the extensions {', '.join(WRITABLE_EXTENSIONS)}")
    with atomic(path) as partial:
        plain = partial.with_name("image" + extension)  # ITK wants the extension in lower case.
        name = itk_path(plain)
        try:
            with _silence(path):
                sitk.WriteImage(image, name, extension != ".nii", 1, imageIO=_image_io(path))
            # ITK does not notice every failed write.
            data, byte_count = locate(plain), sitk.GetArrayViewFromImage(image).nbytes
            data.check_length(byte_count + (352 if extension == ".nii" else 0))
            data.check_checksums(byte_count)
        except (RuntimeError, ParotidSegError) as error:
            raise OSError(errno.EIO, "not all of it was stored; is the disk full?") from error
        plain.replace(partial)


def _read_with_itk(path: Path) -> sitk.Image:
    data = locate(path)
    reader = read_header(path)
    size = [*reader.GetSize(), reader.GetNumberOfComponents()]
    if reader.GetDimension() != 3:
        raise ParotidSegError(f"{path} is not a CT or a mask: it has {reader.GetDimension()} dimensions, not 3")
    check_size(size if size[3] > 1 else size[:3], path)
    if not data.oriented:
        raise ParotidSegError(
            f"{path} has no space directions, so left and right are unknown; convert it again from DICOM"
        )
    byte_count = int(np.prod(size)) * sitk.Image([1, 1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    data.check_length(byte_count)
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(data.check_checksums, byte_count)
        try:
            with _silence(path):
                image = reader.Execute()
        except RuntimeError as error:
            raise unreadable(path) from error
        checked.result()
    return image


def _image_io(path: Path) -> str:
    return {".nii": "NiftiImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}.get(
        image_extension(path).removesuffix(".gz"), "NrrdImageIO"
    )


def _silence(path: Path) -> AbstractContextManager[None]:
    """The NRRD library raises its errors instead of printing them, so other threads can keep standard error."""
    return nullcontext() if _image_io(path) == "NrrdImageIO" else quiet()


def with_voxel_files(files: list[Path]) -> list[Path]:
    return list(dict.fromkeys(part for file in files for part in image_files(file)))
