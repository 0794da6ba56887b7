"""Where an NRRD or MetaImage file keeps its voxels, and whether all are there. ITK overlooks some damage."""

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from ..listing import image_extension, unreadable

MAX_DEFLATE_RATIO = 1040
_CHUNK = 1 << 18


@dataclass(frozen=True)
class VoxelData:
    files: tuple[Path, ...]
    offset: int
    encoding: str
    """"raw", "deflate", or one that only ITK reads."""
    oriented: bool = True

    def check_length(self, byte_count: int) -> None:
        """Refuse files too short for their header's claim, before memory is set aside for them."""
        stored = sum(file.stat().st_size - self.offset for file in self.files)
        if (
            self.encoding in ("raw", "deflate")
            and stored * (1 if self.encoding == "raw" else MAX_DEFLATE_RATIO) < byte_count
        ):
            raise unreadable(self.files[0])

    def check_checksums(self, byte_count: int) -> None:
        if self.encoding == "deflate" and sum(_inflated_length(file, self.offset) for file in self.files) < byte_count:
            raise unreadable(self.files[0])


def locate(path: Path) -> VoxelData:
    """Read the text header of an image file. NIfTI has none: its voxels are counted from the start of the file."""
    extension = image_extension(path)
    if extension.startswith(".nii"):
        return VoxelData((path,), 0, "deflate" if extension.endswith(".gz") else "raw")
    is_meta = extension in (".mha", ".mhd")
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while line := file.readline(_CHUNK).decode(errors="replace").strip():
            key, _, value = line.partition("=" if is_meta else ":")
            key = key.replace(" ", "").lower()
            fields[key] = value.strip()
            if key == "elementdatafile" or (key == "datafile" and fields[key].startswith("LIST")):
                break
        offset = file.tell()
        detached = fields.get("elementdatafile") or fields.get("datafile") or "LOCAL"
        if detached.upper() == "LOCAL":
            names = []
        elif detached.startswith("LIST"):
            names = [os.fsdecode(line.strip()) for line in file if line.strip()]
        elif numbered := re.fullmatch(r"(\S*%\d*d\S*) (\d{1,5}) (\d{1,5}) ([1-9]\d*)( \d)?", detached):
            names = [numbered[1] % n for n in range(int(numbered[2]), int(numbered[3]) + 1, int(numbered[4]))]
        else:
            names = [detached]
    encoding = fields.get("encoding", "raw").lower()
    if encoding in ("gz", "gzip") or fields.get("compresseddata", "").lower() == "true":
        encoding = "deflate" if fields.get("lineskip", "0") == "0" else "other"
    files = tuple(path.parent / name for name in names)
    return VoxelData(files or (path,), 0 if files else offset, encoding, is_meta or "spacedirections" in fields)


def _inflated_length(path: Path, offset: int) -> int:
    """Inflate gzip or zlib data to its end, where its checksum is."""
    length = 0
    with path.open("rb") as file:
        file.seek(offset)
        pending = file.read(_CHUNK)
        while pending.strip(b"\0\r\n"):
            stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
            while not stream.eof:
                try:
                    inflated = len(stream.decompress(pending, _CHUNK))
                except zlib.error as error:
                    raise unreadable(path) from error
                if not (pending or inflated or stream.eof):
                    raise unreadable(path)
                length += inflated
                pending = (stream.unused_data if stream.eof else stream.unconsumed_tail) or file.read(_CHUNK)
    return length
