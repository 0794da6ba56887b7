"""What ITK overlooks in the header of an NRRD or MetaImage file, where it would guess or fail without a reason."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..listing import find_file, image_extension, sides_unknown, unreadable, unsupported

_LONGEST_LINE = 1 << 18
_ANATOMICAL_SPACES = ("lps", "ras", "las", "leftposteriorsuperior", "rightanteriorsuperior", "leftanteriorsuperior")
_MATRIX_KEYS = ("transformmatrix", "orientation", "rotation")
_NUMBER_KEYS = (*_MATRIX_KEYS, "offset", "position", "origin", "elementspacing", "elementsize", "spacings")
_UNIT_WORDS = {"millimeter": "mm", "centimeter": "cm", "meter": "m", "micrometer": "um", "micron": "um", "inch": "in"}
_MM_PER_UNIT = {"": 1.0, "?": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001, "in": 25.4}


@dataclass(frozen=True)
class TextHeader:
    path: Path
    fields: dict[str, str]
    """By keys in lower case and without spaces."""
    data_files: tuple[Path, ...]
    data_offset: int

    @property
    def encoding(self) -> str:
        """NRRD's name for how the voxels are stored."""
        if self._is_true("compresseddata"):
            return "gzip"
        if "binarydata" in self.fields and not self._is_true("binarydata"):
            return "text"
        name = self.fields.get("encoding", "raw").lower()
        return {"gz": "gzip", "bz2": "bzip2", "txt": "text", "ascii": "text"}.get(name, name)

    @property
    def big_endian(self) -> bool:
        key = "binarydatabyteordermsb" if "binarydatabyteordermsb" in self.fields else "elementbyteordermsb"
        return self._is_true(key) or self.fields.get("endian", "").lower() == "big"

    @property
    def skips(self) -> bool:
        """Whether something lies before the voxels in their file."""
        return any(self.fields.get(key, "0") != "0" for key in ("lineskip", "byteskip", "headersize"))

    def check_notation(self) -> None:
        if self.encoding not in ("raw", "gzip", "text", "hex"):
            raise unsupported(self.path, f"its voxels are encoded as {self.encoding}", "save it with gzip, or raw")
        vectors = re.findall(r"\((.*?)\)", self.fields.get("spacedirections", "") + self.fields.get("spaceorigin", ""))
        overfull = "space" in self.fields and any(vector.count(",") > 3 for vector in vectors)
        if overfull or any(re.search(r"\d,\d", self.fields.get(key, "")) for key in _NUMBER_KEYS):
            raise unsupported(self.path, "its header has decimal commas", "save it with decimal points")

    def check_placement(self) -> None:
        """Refuse a header that leaves open where left is, or how large a voxel is."""
        if not _is_meta(self.path):
            if "spacedirections" not in self.fields:
                raise sides_unknown(self.path, "has no space directions")
            if re.sub("[^a-z]", "", self.fields.get("space", "").lower()) not in _ANATOMICAL_SPACES:
                raise sides_unknown(self.path, f"has no anatomical space (it has {self.fields.get('space', 'none')})")
            return
        matrix = next((self.fields[key].split() for key in _MATRIX_KEYS if self.fields.get(key)), None)
        letters = self.fields.get("anatomicalorientation", "").upper()
        if matrix is None and letters != "RAI":  # MetaImage's name for the identity, by where each axis comes from.
            raise sides_unknown(self.path, "has no TransformMatrix")
        # Writers that know no matrix fill in the identity.
        if matrix and letters not in ("", "RAI", "LPS") and np.array_equal(np.array(matrix, float), np.eye(3).ravel()):
            raise sides_unknown(self.path, f"has AnatomicalOrientation {letters} beside a TransformMatrix of identity")
        if not (self.fields.get("elementspacing") or self.fields.get("elementsize")):
            raise unsupported(self.path, "it has no ElementSpacing", "convert it again from DICOM")

    def mm_per_unit(self) -> np.ndarray:
        """For the world's x, y and z."""
        units = re.findall(r'"(.*?)"', self.fields.get("spaceunits", "")) or [self.fields.get("distanceunits", "")]
        factors = []
        for unit in units:
            word = unit.strip().lower().replace("metre", "meter").removesuffix("s")
            if (symbol := _UNIT_WORDS.get(word, word)) not in _MM_PER_UNIT:
                raise unsupported(self.path, f"its unit of length is {unit!r}", "save it in millimetres")
            factors.append(_MM_PER_UNIT[symbol])
        return np.broadcast_to(factors, 3)

    def _is_true(self, key: str) -> bool:
        return self.fields.get(key, "").lower().startswith(("t", "1"))


def read_text_header(path: Path) -> TextHeader:
    is_meta = _is_meta(path)
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while line := file.readline(_LONGEST_LINE):
            key, _, value = line.decode(errors="replace").partition("=" if is_meta else ":")
            key = "".join(key.split()).lower()
            if not (key or is_meta):  # Only NRRD's header ends at a blank line.
                break
            if not value.startswith("="):  # NRRD's `key:=value` is the user's, whatever the key.
                fields[key] = value.strip()
            if key == "elementdatafile" or (key == "datafile" and value.strip().startswith("LIST")):
                break
        offset = file.tell()
        detached = fields.get("elementdatafile" if is_meta else "datafile", "" if is_meta else "LOCAL")
        if not detached:
            raise unreadable(path)
        if detached.upper() == "LOCAL":
            return TextHeader(path, fields, (path,), offset)
        if detached.startswith("LIST"):
            names = [os.fsdecode(line.strip()) for line in file if line.strip()]
        elif numbered := re.fullmatch(r"(\S*%\d*d\S*) (\d{1,5}) (\d{1,5}) (-?[1-9]\d*)( \d)?", detached):
            first, last, step = map(int, numbered.group(2, 3, 4))
            names = [numbered[1] % number for number in range(first, last + np.sign(step), step)]
        else:
            names = [detached]
    if not names:
        raise unreadable(path)
    return TextHeader(path, fields, tuple(find_file(path.parent / name) for name in names), 0)


def _is_meta(path: Path) -> bool:
    return image_extension(path) in (".mha", ".mhd")
