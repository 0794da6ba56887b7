"""The bytes of an image's voxels. ITK overlooks some damage to them, and keeps them in memory of its own."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..listing import unreadable
from .text_header import TextHeader

_MAX_DEFLATE_RATIO = 1040
"""Deflate cannot do better than 1032 to 1."""
_CHUNK = 1 << 18


def check_length(files: Sequence[Path], byte_count: int, *, compressed: bool) -> None:
    """Refuse files too short for their header's claim, before memory is set aside for them."""
    if sum(file.stat().st_size for file in files) * (_MAX_DEFLATE_RATIO if compressed else 1) < byte_count:
        raise unreadable(files[0])


def read_into(array: np.ndarray, header: TextHeader) -> None:
    """Fill an array with raw or gzip voxels that nothing precedes. Each data file holds an equal share."""
    for share, path in zip(np.split(array.ravel().view("u1"), len(header.data_files)), header.data_files, strict=True):
        filled = 0
        for chunk in _chunks(path, header):
            room = share[filled : filled + len(chunk)]
            room[:] = np.frombuffer(chunk, "u1", len(room))
            filled += len(room)
        if filled < len(share):
            raise unreadable(path)
    if header.big_endian:
        array.byteswap(inplace=True)


def check_whole(header: TextHeader, byte_count: int) -> None:
    """Refuse raw or gzip voxels that are too few, or fail their checksum."""
    if sum(len(chunk) for path in header.data_files for chunk in _chunks(path, header)) < byte_count:
        raise unreadable(header.data_files[0])


def _chunks(path: Path, header: TextHeader) -> Iterator[bytes]:
    """The file's data, with gzip or zlib inflated to its end, where its checksum is."""
    with path.open("rb") as file:
        file.seek(header.data_offset)
        if header.encoding == "raw":
            yield from iter(partial(file.read, _CHUNK), b"")
            return
        pending = file.read(_CHUNK)
        while pending.strip(b"\0\r\n"):
            stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
            while not stream.eof:
                try:
                    inflated = stream.decompress(pending, _CHUNK)
                except zlib.error as error:
                    raise unreadable(path) from error
                if not (pending or inflated or stream.eof):
                    raise unreadable(path)
                yield inflated
                pending = (stream.unused_data if stream.eof else stream.unconsumed_tail) or file.read(_CHUNK)
