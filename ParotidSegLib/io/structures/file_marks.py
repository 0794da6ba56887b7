"""Finding ParotidSeg's mark in an image file or, since version 0.1.0 wrote none, the evidence that it left."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...sides import Side
from ..provenance import Mark, Origin, presumed

ADDED_CASE_FILE = "added-by-parotidseg.txt"
"""Lies in each case that `add-case` made."""
_CONVERSION_OF_0_1_0 = re.compile(r"Reference image geometry\|[^|]*\|The grid of the CT&")
"""Slicer adds parameters of its own when it saves."""


def file_mark(path: Path, fields: Mapping[str, str]) -> Mark | None:
    """The mark of a whole file, whose header has these fields."""
    if mark := Mark.of_fields(fields):
        return mark
    origin = _origin_by_batch_record(path)
    if not origin and _CONVERSION_OF_0_1_0.fullmatch(fields.get("Segmentation_ConversionParameters", "")):
        origin = None if path.with_name(ADDED_CASE_FILE).exists() else Origin.AUTOMATIC
    return presumed(dict.fromkeys(Side, origin)) if origin else None


def _origin_by_batch_record(path: Path) -> Origin | None:
    """A batch of 0.1.0 names each result in the record beside it, with a SHA-256 of its SHA-256."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(path.with_name("record.json").read_bytes())
        if record["version"] == "0.1.0":
            with path.open("rb") as file:
                checksum = hashlib.sha256(hashlib.file_digest(file, "sha256").digest()).hexdigest()
            if checksum in dict(record["files"]).values():
                return Origin.AUTOMATIC
            return Origin.CORRECTED if path.name in record["files"] else None
    return None
