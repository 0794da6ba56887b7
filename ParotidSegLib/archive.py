"""A zip file of one JSON document and plain arrays. Nothing in it is executed when it is read."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .files import atomic

_DOCUMENT = "description.json"
FAULTS = (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)
"""What reading a missing, damaged or foreign file can raise."""


def write_archive(
    path: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray], *, private: bool = False
) -> None:
    """The same content gives the same bytes. A `private` file is readable by its owner only."""
    with (
        atomic(path, private=private) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_DOCUMENT, "w") as member:
            member.write(json.dumps({**description, "arrays": list(arrays)}, indent=1).encode())
        for name, array in arrays.items():
            # Learned weights hardly shrink, and would take most of the time to write and to read.
            archive.compression = zipfile.ZIP_STORED if array.dtype == np.float16 else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def read_archive(path: Path, prefix: str = "") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The description, and the arrays whose names start with `prefix`, by the rest of their names."""
    with zipfile.ZipFile(path) as archive:
        description, arrays = json.loads(archive.read(_DOCUMENT)), {}
        for name in description.pop("arrays"):
            if name.startswith(prefix):
                with archive.open(f"{name}.npy") as member:
                    arrays[name.removeprefix(prefix)] = np.lib.format.read_array(member, allow_pickle=False)
    return description, arrays
