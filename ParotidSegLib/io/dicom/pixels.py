"""The values of one CT slice."""

import numpy as np
import SimpleITK as sitk
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from ...errors import ParotidSegError
from ..itk_calls import itk_path, quiet
from ..listing import unreadable
from .file import UNDEFINED_LENGTH, DicomFile, parsing, text

_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_PADDING = -32768


def check_pixels(file: DicomFile, shape: tuple[int, int]) -> None:
    """Refuse a slice that is cut short, without decoding it."""
    if file.pixel_length == UNDEFINED_LENGTH:
        whole = file.path.read_bytes().rfind(_END_OF_FRAGMENTS) > file.pixel_offset
    else:
        stored = file.path.stat().st_size - file.pixel_offset
        whole = file.pixel_length >= shape[0] * shape[1] and (stored >= file.pixel_length or not _is_plain(file))
    if not whole:
        raise unreadable(file.path)


def read_pixels(file: DicomFile, shape: tuple[int, int]) -> np.ndarray:
    """The slice after its own rescaling, with declared padding far below air."""
    header = file.header
    with parsing(file.path):
        slope, intercept = float(text(header, "RescaleSlope") or 1), float(text(header, "RescaleIntercept") or 0)
        signed = header.PixelRepresentation == 1
        if _is_plain(file) and header.BitsAllocated == 16:
            stored = np.empty(shape, "<i2" if signed else "<u2")
            with file.path.open("rb", buffering=0) as stream:
                stream.seek(file.pixel_offset)
                if file.pixel_length < stored.nbytes or stream.readinto(stored.data) != stored.nbytes:
                    raise unreadable(file.path)
            if unused_bits := 16 - header.BitsStored:
                stored <<= unused_bits
                stored >>= unused_bits
            whole_numbers = slope == 1 and intercept.is_integer()
            values = np.add(stored, int(intercept), dtype=np.int32) if whole_numbers else stored * slope + intercept
        else:
            values = _decode(file).reshape(shape)
        if text(header, "PixelPaddingValue"):
            element = header.get_item("PixelPaddingValue")
            padding = int.from_bytes(element.value, "little") if element.is_raw else element.value
            padding = int(np.array(padding).astype(np.int16 if signed else np.uint16)) * slope + intercept
            if not -1000 < padding < 2000:  # Some exports declare a value that tissue has.
                values[values == padding] = _PADDING
    return values


def _transfer_syntax(file: DicomFile) -> str:
    return text(file.header.file_meta, "TransferSyntaxUID") or ImplicitVRLittleEndian


def _is_plain(file: DicomFile) -> bool:
    plain_syntax = _transfer_syntax(file) in (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
    return plain_syntax and file.pixel_length != UNDEFINED_LENGTH


def _decode(file: DicomFile) -> np.ndarray:
    """GDCM has the codecs, and applies the rescaling itself."""
    try:
        with quiet():
            return sitk.GetArrayFromImage(sitk.ReadImage(itk_path(file.path), sitk.sitkFloat32, "GDCMImageIO"))
    except RuntimeError as error:
        raise ParotidSegError(
            f"cannot decode {file.path}: it is corrupt, or there is no codec for {UID(_transfer_syntax(file)).name}; "
            "export the CT uncompressed"
        ) from error
