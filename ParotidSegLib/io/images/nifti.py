"""NIfTI, through nibabel. ITK's reader drops shear, turns NaN into 0, pads truncated files and lacks NIfTI-2."""

import gzip
import logging
import math
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from ...volume import Grid, Volume
from ..grid import check_size
from ..hounsfield import NotCT
from ..listing import sides_unknown, unreadable, unsupported
from .voxel_data import check_length

_SWAP_RAS_AND_LPS = np.diag([-1.0, -1, 1, 1])
_REVERSED_AXES = [2, 1, 0, 3]
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""By the low bits of `xyzt_units`: metres and micrometres."""
_NOTES = "ITK_FileNotes"
"""ITK's name for the 79 characters of `descrip`, under which it carries them to the other formats."""
_DAMAGE = (
    ValueError,
    OverflowError,
    EOFError,
    KeyError,
    zlib.error,
    gzip.BadGzipFile,
    HeaderDataError,
    WrapStructError,
)


def read_volume(path: Path) -> Volume:
    with _opened(path) as (file, header):
        size, stored = header.get_data_shape(), header.get_data_dtype()
        if len(size) < 3 or min(size) < 1 or math.prod(size[3:]) != 1 or stored.kind not in "iuf":
            raise NotCT(f"{path} is not a CT or a mask: it is not a 3D image with one number a voxel")
        check_size(size, path)
        check_length([path], math.prod(size) * stored.itemsize, compressed=isinstance(file, gzip.GzipFile))
        grid = Grid(size[2::-1], _index_to_lps(header, path)[:, _REVERSED_AXES])
        voxels = ArrayProxy(file, header, mmap=False).reshape(size[:3])
        scaled = (voxels.slope, voxels.inter) != (1, 0)
        array = np.empty(grid.shape, np.float32 if scaled else stored.newbyteorder("="))
        for z, plane in enumerate(array):
            plane[:] = voxels[:, :, z].T
            if stored.kind != "f" and abs(voxels.slope) < 0.5:  # Such a slope stores the label 1 as 1.000015.
                whole = np.rint(plane)
                np.copyto(plane, whole, where=np.abs(plane - whole) < abs(voxels.slope))
        while file.read(1 << 20):  # gzip checks its checksum at the end.
            pass
    return Volume(array, grid)


def read_metadata(path: Path) -> dict[str, str]:
    with _opened(path) as (_, header):
        return {_NOTES: header["descrip"].item().partition(b"\0")[0].decode(errors="replace")}


def stored_type(path: Path) -> np.dtype:
    with _opened(path) as (_, header):
        return header.get_data_dtype()


def write(path: Path, volume: Volume, metadata: Mapping[str, str]) -> None:
    index_to_ras = _SWAP_RAS_AND_LPS @ volume.grid.index_to_world[:, _REVERSED_AXES]
    image = nibabel.Nifti1Image(volume.array.T, index_to_ras, dtype=volume.array.dtype)
    image.set_qform(index_to_ras, "scanner")
    image.set_sform(index_to_ras, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = metadata.get(_NOTES, "").encode()
    image.to_filename(path)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, nibabel.Nifti1Header]]:
    """The file, inflated if its content is gzip whatever its name says, and its header."""
    with path.open("rb") as plain, warnings.catch_warnings(action="ignore"):
        try:
            file: Any = gzip.GzipFile(fileobj=plain) if plain.peek(2).startswith(b"\x1f\x8b") else plain
            yield file, _header(file, path)
        except _DAMAGE as error:
            raise unreadable(path) from error


def _header(file: Any, path: Path) -> nibabel.Nifti1Header:
    start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    file.seek(0)
    kind = nibabel.Nifti2Header if nibabel.Nifti2Header.may_contain_header(start) else nibabel.Nifti1Header
    if not kind.may_contain_header(start):
        if nibabel.AnalyzeHeader.may_contain_header(start):
            raise sides_unknown(path, "has an Analyze header")
        raise unreadable(path)
    header = kind.from_fileobj(file, check=False)
    if header["magic"] == header.pair_magic:
        raise unsupported(path, "it is the header of a .hdr and .img pair", "save it as one .nii file")
    if not (header["sform_code"] or header["pixdim"][1:4].all()):  # nibabel would make it 1 mm.
        raise unsupported(path, "it has no voxel size", "convert it again from DICOM")
    header["vox_offset"] = max(header["vox_offset"], header.single_vox_offset)
    header.check_fix(logging.Logger(__name__, logging.CRITICAL + 1))
    return header


def _index_to_lps(header: nibabel.Nifti1Header, path: Path) -> np.ndarray:
    sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    if sform is None and qform is None:
        raise sides_unknown(path, "has no qform or sform")
    if sform is not None and qform is not None and np.linalg.det(sform) * np.linalg.det(qform) < 0:
        raise sides_unknown(path, "has a qform and an sform that mirror each other")
    mm_per_unit = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return np.diag([*[mm_per_unit] * 3, 1]) @ _SWAP_RAS_AND_LPS @ (qform if sform is None else sform)
