"""Reading NIfTI-1. ITK's reader drops shear, turns NaN into 0, pads truncated files and holds the voxels twice."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import ParotidSegError
from ..grid import check_size, set_geometry, writable
from ..listing import image_extension, unreadable
from .voxel_data import locate

_HEADER_BYTES = 348
_FIELDS = {
    "sizeof_hdr": ("i4", 0),
    "dim": ("8i2", 40),
    "datatype": ("i2", 70),
    "pixdim": ("8f4", 76),
    "vox_offset": ("f4", 108),
    "scl_slope": ("f4", 112),
    "scl_inter": ("f4", 116),
    "xyzt_units": ("u1", 123),
    "qform_code": ("i2", 252),
    "sform_code": ("i2", 254),
    "quatern": ("3f4", 256),
    "qoffset": ("3f4", 268),
    "srow": ("(3,4)f4", 280),
}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}


def read_nifti(path: Path) -> sitk.Image:
    opener = gzip.open if image_extension(path).endswith(".gz") else open
    try:
        with opener(path, "rb") as file:
            header, byte_order = _parse(file.read(_HEADER_BYTES))
            size = [int(length) for length in header["dim"][1 : header["dim"][0] + 1]]
            if len(size) < 3 or math.prod(size[3:]) != 1 or header["datatype"] not in _TYPES:
                raise ParotidSegError(f"{path} is not a CT or a mask: it is not a 3D image with one number a voxel")
            check_size(size, path)
            stored = np.dtype(byte_order + _TYPES[header["datatype"]])
            locate(path).check_length(math.prod(size) * stored.itemsize)
            slope, intercept = np.nan_to_num([header["scl_slope"], header["scl_inter"]]).tolist()
            scaled = slope != 0 and (slope, intercept) != (1, 0)
            example = np.zeros((1, 1, 1), np.float32 if scaled else stored.newbyteorder("="))
            image = sitk.Image(size[:3], sitk.GetImageFromArray(example).GetPixelID())
            set_geometry(image, *_geometry(header, path))
            file.seek(max(int(header["vox_offset"]), _HEADER_BYTES + 4))
            for plane in writable(image):
                values = np.frombuffer(file.read(plane.size * stored.itemsize), stored).reshape(plane.shape)
                plane[:] = values * slope + intercept if scaled else values
            while file.read(1 << 20):  # gzip checks its checksum at the end.
                pass
    except (ValueError, OverflowError, EOFError, RuntimeError, TypeError, zlib.error, gzip.BadGzipFile) as error:
        raise unreadable(path, "it is truncated, corrupt or not NIfTI-1") from error
    return image


def _parse(data: bytes) -> tuple[np.void, str]:
    formats, offsets = zip(*_FIELDS.values(), strict=True)
    layout = np.dtype({"names": list(_FIELDS), "formats": formats, "offsets": offsets, "itemsize": _HEADER_BYTES})
    for byte_order in "<>":
        header = np.frombuffer(data, layout.newbyteorder(byte_order), 1)[0]  # type: ignore[arg-type]
        if header["sizeof_hdr"] == _HEADER_BYTES and min(header["dim"][1 : header["dim"][0] + 1]) > 0:
            return header, byte_order
    raise ValueError("not a NIfTI-1 header")


def _geometry(header: np.void, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The origin and the axes' steps in LPS millimetres."""
    sform = header["srow"].astype(float) if header["sform_code"] > 0 else None
    qform = _qform(header) if header["qform_code"] > 0 else None
    if sform is not None and qform is not None and np.linalg.det(sform[:, :3]) * np.linalg.det(qform[:, :3]) < 0:
        raise ParotidSegError(f"the qform and sform of {path} disagree on left and right; convert it again from DICOM")
    index_to_ras = qform if sform is None else sform
    if index_to_ras is None:
        raise ParotidSegError(
            f"{path} has no qform or sform, so left and right are unknown; convert it again from DICOM"
        )
    if not np.isfinite(index_to_ras).all() or not np.linalg.det(index_to_ras[:, :3]):
        raise ValueError("degenerate geometry")
    index_to_lps = index_to_ras * [[-1], [-1], [1]] * _MM_PER_UNIT.get(header["xyzt_units"] & 7, 1.0) + 0.0
    return index_to_lps[:, 3], index_to_lps[:, :3]


def _qform(header: np.void) -> np.ndarray:
    vector = header["quatern"].astype(float)
    remainder = 1 - vector @ vector
    versor = np.append(vector, math.sqrt(remainder) if remainder > 1e-7 else 0)  # Less is a rounded half turn.
    rotation = np.reshape(sitk.VersorTransform((versor / np.linalg.norm(versor)).tolist()).GetMatrix(), (3, 3))
    steps = np.abs(header["pixdim"][1:4]) * [1, 1, -1 if header["pixdim"][0] < 0 else 1]
    return np.column_stack([rotation * steps, header["qoffset"]])
