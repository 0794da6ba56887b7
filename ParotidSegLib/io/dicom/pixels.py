"""The values of CT slices and of dose grids."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydicom import Dataset, encaps, uid

from ...files import clear_partials, discard, new_folder
from ..itk_calls import itk_path, quiet
from ..listing import unreadable, unsupported
from ..zips import Member
from .file import UNDEFINED_LENGTH, DicomFile, numbers, parsing, read_whole, save, short

_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_TEMPORARY = "ParotidSeg-"
_PADDING = -32768
_PLAIN = ("", uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian)
_DECODED = (
    *_PLAIN,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    uid.JPEG2000,
    uid.JPEG2000Lossless,
)
"""What fails in one of these syntaxes is damaged."""
_PIXEL_DESCRIPTION = (
    "Rows",
    "Columns",
    "SamplesPerPixel",
    "PhotometricInterpretation",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
)


def check_pixels(file: DicomFile, shape: tuple[int, int]) -> None:
    """Refuse a file that is cut short, without decoding it."""
    if file.pixel_length == UNDEFINED_LENGTH:
        whole = file.path.read_bytes().rfind(_END_OF_FRAGMENTS) > file.pixel_offset
    else:
        stored = file.path.stat().st_size - file.pixel_offset
        enough = file.pixel_length >= shape[0] * shape[1] * file.frame_count
        whole = enough and (stored >= file.pixel_length or not _is_plain(file))
    if not whole:
        raise unreadable(file.path)


class PixelReader:
    """Reads slices of one shape. It keeps the frames of the last compressed multi-frame file, still compressed."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._frames = lru_cache(1)(_frame_bytes)

    def __call__(self, file: DicomFile) -> np.ndarray:
        """The slice after its own rescaling, with declared padding far below air."""
        header = file.header
        with parsing(file.path):
            (slope,) = numbers(header, "RescaleSlope").tolist() or [1.0]
            (intercept,) = numbers(header, "RescaleIntercept").tolist() or [0.0]
            stored_type = np.dtype(np.int16 if short(header, "PixelRepresentation") == 1 else np.uint16)
            if _is_plain(file) and short(header, "BitsAllocated") == 16:
                values = _rescaled(self._plain(file, stored_type), slope, intercept)
            elif file.frame:
                frame = _decoded_frame(file, self._frames(file.path)[file.frame - 1])
                values = _rescaled(frame.reshape(self._shape), slope, intercept)
            else:
                values = _decoded_file(file).reshape(self._shape)
            if (element := header.get_item("PixelPaddingValue")) is not None and element.value not in (None, b""):
                padding = element.value
                if isinstance(padding, bytes):
                    padding = int.from_bytes(padding, "big" if file.big_endian else "little")
                padding = int(np.array(padding).astype(stored_type)) * slope + intercept
                if not -1000 < padding < 2000:  # Some exports declare a value that tissue has.
                    values[values == padding] = _PADDING
        return values

    def _plain(self, file: DicomFile, stored_type: np.dtype) -> np.ndarray:
        stored = np.empty(self._shape, stored_type)
        start = ((file.frame or 1) - 1) * stored.nbytes
        with file.path.open("rb", buffering=0) as stream:
            stream.seek(file.pixel_offset + start)
            if file.pixel_length < start + stored.nbytes or stream.readinto(stored.data) != stored.nbytes:
                raise unreadable(file.path)
        if file.big_endian:
            stored.byteswap(inplace=True)
        if unused_bits := 16 - short(file.header, "BitsStored"):
            stored <<= unused_bits
            stored >>= unused_bits
        return stored


def stored_frames(file: DicomFile) -> np.ndarray:
    """All the frames of a 16- or 32-bit file as (frame, row, column), with no rescaling. Call it while `parsing`."""
    header, bits = file.header, file.header.BitsAllocated
    if bits not in (16, 32) or (file.big_endian and bits == 32):  # whose two halves programs store in either order
        order = " big-endian" if file.big_endian else ""
        raise unsupported(
            file.path, f"it has {bits}-bit{order} pixels", "export it again in 16 or 32 bits, little-endian"
        )
    shape = (file.frame_count, header.Rows, header.Columns)
    stored_type = np.dtype(f"{'>' if file.big_endian else '<'}{'i' if header.PixelRepresentation else 'u'}{bits // 8}")
    if file.pixel_length == UNDEFINED_LENGTH:
        return np.reshape([_decoded_frame(file, frame) for frame in _frame_bytes(file.path)], shape)
    values = np.frombuffer(read_whole(file.path).PixelData, stored_type)
    return values.astype(stored_type.newbyteorder("="), copy=False).reshape(shape)


def _decoded_frame(file: DicomFile, data: bytes) -> np.ndarray:
    """The stored values. GDCM reads only whole files, and would give every frame the first one's rescaling."""
    single = Dataset()
    for keyword in _PIXEL_DESCRIPTION:
        single.add(file.header[keyword])
    single.SOPClassUID, single.SOPInstanceUID = uid.CTImageStorage, "2.25.1"
    compressed = file.pixel_length == UNDEFINED_LENGTH
    single.add_new("PixelData", "OB" if compressed else "OW", encaps.encapsulate([data]) if compressed else data)
    single["PixelData"].is_undefined_length = compressed
    with _private_file() as path:
        save(path, single, file.transfer_syntax)
        return _decode(path, file)


def _decoded_file(file: DicomFile) -> np.ndarray:
    if not isinstance(file.path, Member):
        return _decode(file.path, file)
    with _private_file() as path:
        path.write_bytes(file.path.read_bytes())
        return _decode(path, file)


@contextmanager
def _private_file() -> Iterator[Path]:
    """GDCM reads only from a disk. What a killed process left there goes when the next one needs such a file."""
    parent = Path(tempfile.gettempdir())
    clear_partials(parent, _TEMPORARY, also_of_0_1_0=False)
    folder = new_folder(parent, _TEMPORARY, private=True)
    try:
        yield folder / "slice.dcm"
    finally:
        discard(folder)


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if stored.dtype.kind != "f" and slope == 1 and intercept.is_integer():
        ends = intercept, int(stored.min()) + intercept, int(stored.max()) + intercept
        fits = max(map(abs, ends)) <= np.iinfo(np.int16).max  # as nearly all do, which halves the work
        return np.add(stored, int(intercept), dtype=np.int16 if fits else np.int32, casting="unsafe")
    return stored * slope + intercept


def _frame_bytes(path: Path) -> list[bytes]:
    dataset = read_whole(path)
    data, count = dataset.PixelData, int(dataset.NumberOfFrames)
    if not dataset["PixelData"].is_undefined_length:
        size = dataset.Rows * dataset.Columns * dataset.BitsAllocated // 8
        return [data[start : start + size] for start in range(0, count * size, size)]
    if hasattr(encaps, "generate_frames"):  # pydicom 3
        return list(encaps.generate_frames(data, number_of_frames=count))
    return list(encaps.generate_pixel_data_frame(data, count))


def _is_plain(file: DicomFile) -> bool:
    return file.transfer_syntax in _PLAIN and file.pixel_length != UNDEFINED_LENGTH


def _decode(path: Path, original: DicomFile) -> np.ndarray:
    """GDCM has the codecs, and applies the file's rescaling itself."""
    import SimpleITK as sitk

    try:
        with quiet():
            return sitk.GetArrayFromImage(sitk.ReadImage(itk_path(path), sitk.sitkFloat32, "GDCMImageIO"))
    except RuntimeError as error:
        if original.transfer_syntax in _DECODED:
            raise unreadable(original.path) from error
        codec = uid.UID(original.transfer_syntax).name
        raise unsupported(original.path, f"there is no codec for {codec}", "export it uncompressed") from error
