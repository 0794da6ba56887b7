"""NRRD and MetaImage, through ITK."""

import errno
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import ParotidSegError
from ...volume import Grid, Volume
from ..grid import check_size
from ..hounsfield import NotCT
from ..itk_calls import itk_path, quiet
from ..listing import image_extension, unreadable
from .text_header import TextHeader, read_text_header
from .voxel_data import check_length, check_whole, read_into


def read_volume(path: Path) -> Volume:
    header = read_text_header(path)
    reader = _reader(header)
    if reader.GetDimension() != 3:
        raise NotCT(f"{path} is not a CT or a mask: it has {reader.GetDimension()} dimensions, not 3")
    layers = reader.GetNumberOfComponents()
    check_size([*reader.GetSize(), layers] if layers > 1 else reader.GetSize(), path)
    grid = header.grid(Grid.of_image(reader))
    dtype = _type(reader)
    byte_count = int(np.prod(grid.shape)) * layers * dtype.itemsize
    binary = header.encoding in ("raw", "gzip")
    check_length(header.data_files, byte_count if binary else 0, compressed=header.encoding == "gzip")
    if binary and not header.skips:
        if layers == 1:  # As nearly every scan is stored. Through ITK it would be held twice.
            read_into(array := np.empty(grid.shape, dtype), header)
            return Volume(array, grid)
        check_whole(header, byte_count)
    try:
        with _silence(path):
            return Volume(sitk.GetArrayFromImage(reader.Execute()), grid)
    except RuntimeError as error:
        raise unreadable(path) from error


def read_metadata(path: Path) -> dict[str, str]:
    reader = _reader(read_text_header(path))
    keys = filter(str.isprintable, reader.GetMetaDataKeys())  # SimpleITK takes back no key that is not UTF-8.
    return {key: reader.GetMetaData(key).encode(errors="replace").decode() for key in keys}


def stored_type(path: Path) -> np.dtype:
    return _type(_reader(read_text_header(path)))


def write(path: Path, volume: Volume, metadata: Mapping[str, str]) -> None:
    image, name = volume.to_image(), itk_path(path)
    for key, value in metadata.items():
        image.SetMetaData(key, value)
    try:
        with _silence(path):
            sitk.WriteImage(image, name, True, 1, imageIO=_image_io(path))
        check_whole(read_text_header(path), volume.array.nbytes)  # ITK does not notice every failed write.
    except (RuntimeError, ParotidSegError) as error:
        raise OSError(errno.EIO, "not all of it was stored") from error


def _reader(header: TextHeader) -> sitk.ImageFileReader:
    header.check_notation()
    for file in header.data_files:
        file.stat()  # Raises an error that names it, if it is missing.
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(header.path))
    reader.SetImageIO(_image_io(header.path))
    try:
        with _silence(header.path):
            reader.ReadImageInformation()
    except RuntimeError as error:
        raise unreadable(header.path) from error
    return reader


def _type(reader: sitk.ImageFileReader) -> np.dtype:
    return sitk.GetArrayFromImage(sitk.Image([1, 1, 1], reader.GetPixelID())).dtype


def _image_io(path: Path) -> str:
    return "MetaImageIO" if image_extension(path) in (".mha", ".mhd") else "NrrdImageIO"


def _silence(path: Path) -> AbstractContextManager[None]:
    """The NRRD library raises its errors instead of printing them, so other threads can keep standard error."""
    return nullcontext() if _image_io(path) == "NrrdImageIO" else quiet()
