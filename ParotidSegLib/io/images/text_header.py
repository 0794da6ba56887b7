"""What ITK overlooks in the header of an NRRD or MetaImage file, where it would guess or fail without a reason."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...volume import Grid, translation
from ..listing import find_file, image_extension, sides_unknown, unreadable, unsupported

_LONGEST_LINE = 1 << 18
_SIGNS_TO_LPS = {
    **dict.fromkeys(("lps", "leftposteriorsuperior"), (1, 1, 1)),
    **dict.fromkeys(("ras", "rightanteriorsuperior"), (-1, -1, 1)),
    **dict.fromkeys(("las", "leftanteriorsuperior"), (1, -1, 1)),
}
"""NRRD's anatomical spaces. ITK reads the last with left and right exchanged."""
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
        vectors = self._vectors("spacedirections") + self._vectors("spaceorigin")
        overfull = self._space in _SIGNS_TO_LPS and any(len(vector) > 3 for vector in vectors)
        if overfull or any(re.search(r"\d,\d", self.fields.get(key, "")) for key in _NUMBER_KEYS):
            raise unsupported(self.path, "its header has decimal commas", "save it with decimal points")

    def grid(self, by_itk: Grid) -> Grid:
        """In LPS millimetres. A header that leaves open where left is, or how large a voxel is, is refused."""
        if _is_meta(self.path):
            self._check_meta_placement()
            return by_itk.moved(np.diag([*self._mm_per_unit(), 1]))
        if "spacedirections" not in self.fields:
            raise sides_unknown(self.path, "has no space directions")
        if self._space not in _SIGNS_TO_LPS:
            raise sides_unknown(self.path, f"has no anatomical space (it has {self.fields.get('space', 'none')})")
        matrix = translation(np.array(self._vectors("spaceorigin") or [["0"] * 3], float)[0])
        matrix[:3, :3] = np.array(self._vectors("spacedirections"), float)[::-1].T
        return Grid(by_itk.shape, np.diag([*self._mm_per_unit() * _SIGNS_TO_LPS[self._space], 1]) @ matrix)

    def _check_meta_placement(self) -> None:
        matrix = next((self.fields[key].split() for key in _MATRIX_KEYS if self.fields.get(key)), None)
        letters = self.fields.get("anatomicalorientation", "").upper()
        if matrix is None and letters != "RAI":  # MetaImage's name for the identity, by where each axis comes from.
            raise sides_unknown(self.path, "has no TransformMatrix")
        # Writers that know no matrix fill in the identity.
        if matrix and letters not in ("", "RAI", "LPS") and np.array_equal(np.array(matrix, float), np.eye(3).ravel()):
            raise sides_unknown(self.path, f"has AnatomicalOrientation {letters} beside a TransformMatrix of identity")
        if not (self.fields.get("elementspacing") or self.fields.get("elementsize")):
            raise unsupported(self.path, "it has no ElementSpacing", "convert it again from DICOM")

    def _mm_per_unit(self) -> np.ndarray:
        """For the world's x, y and z."""
        units = re.findall(r'"(.*?)"', self.fields.get("spaceunits", "")) or [self.fields.get("distanceunits", "")]
        factors = []
        for unit in units:
            word = unit.strip().lower().replace("metre", "meter").removesuffix("s")
            if (symbol := _UNIT_WORDS.get(word, word)) not in _MM_PER_UNIT:
                raise unsupported(self.path, f"its unit of length is {unit!r}", "save it in millimetres")
            factors.append(_MM_PER_UNIT[symbol])
        return np.broadcast_to(factors, 3)

    @property
    def _space(self) -> str:
        return re.sub("[^a-z]", "", self.fields.get("space", "").lower())

    def _vectors(self, key: str) -> list[list[str]]:
        return [vector.split(",") for vector in re.findall(r"\((.*?)\)", self.fields.get(key, ""))]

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
    files = tuple(find_file(path.parent / name) for name in names)
    if not is_meta and files[0] != path.parent / names[0]:  # ITK opens it to read even the header.
        raise unsupported(path, "it encodes the accents of its data file's name otherwise", "save it as one .nrrd file")
    return TextHeader(path, fields, files, 0)


def _is_meta(path: Path) -> bool:
    return image_extension(path) in (".mha", ".mhd")
