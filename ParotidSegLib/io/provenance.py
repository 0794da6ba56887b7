"""The mark by which ParotidSeg knows its own files, and who drew each gland in them.

A mark is one line of ASCII that fits the 79 characters of a NIfTI description:

    ParotidSeg model=3fa85c01d2e4 scan=77b01c9e5a02 L=a5d41402abc R=C7d793037a0

Each gland has its origin's initial, in upper case if it was reviewed, and a digest of its voxels when it was written.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from ..sides import Side

FIELD = "ITK_FileNotes"
"""The header field that holds the mark. ITK carries this one from format to format."""
TAG = "ParotidSeg"
"""The tag that holds a Slicer segment's mark, which Slicer keeps when it saves."""
ID_DIGITS = 12
DIGEST_DIGITS = 10
_MARK = re.compile(r"ParotidSeg model=(\w*) scan=(\w*)((?: [LR]=[acmACM][0-9a-f]*)*)")


class Origin(StrEnum):
    AUTOMATIC = "automatic"
    CORRECTED = "corrected"
    MANUAL = "manual"

    @property
    def dicom_term(self) -> str:
        return "SEMIAUTOMATIC" if self is Origin.CORRECTED else self.name

    @classmethod
    def of_dicom_term(cls, term: str) -> "Origin | None":
        return next((origin for origin in cls if origin.dicom_term == term), None)


@dataclass(frozen=True)
class GlandMark:
    origin: Origin
    digest: str
    """Or "" where none was taken, and the origin has to be trusted."""
    reviewed: bool = False


@dataclass(frozen=True)
class Mark:
    model: str
    """The start of the model's identity, or "" if no model of ours had a part in the glands."""
    scan: str
    """The start of the scan's digest, or "" if that is not known."""
    glands: dict[Side, GlandMark] = field(default_factory=dict)

    def __str__(self) -> str:
        text = f"ParotidSeg model={self.model[:ID_DIGITS]} scan={self.scan[:ID_DIGITS]}"
        for side, gland in sorted(self.glands.items()):
            initial = gland.origin[0].upper() if gland.reviewed else gland.origin[0]
            text += f" {side.name[0]}={initial}{gland.digest}"
        return text

    @classmethod
    def parse(cls, text: str) -> "Mark | None":
        """The mark within a text, if it has one."""
        if not (found := _MARK.search(text)):
            return None
        sides, origins = {side.name[0]: side for side in Side}, {origin[0]: origin for origin in Origin}
        glands = {
            sides[entry[0]]: GlandMark(origins[entry[2].lower()], entry[3:], entry[2].isupper())
            for entry in found[3].split()
        }
        return cls(found[1], found[2], glands)

    def of(self, *sides: Side) -> "Mark":
        """The mark of those glands alone."""
        return Mark(self.model, self.scan, {side: gland for side, gland in self.glands.items() if side in sides})


def presumed(origins: Mapping[Side, Origin]) -> Mark:
    """A mark for glands of ParotidSeg 0.1.0, which wrote none."""
    return Mark("unknown", "", {side: GlandMark(origin, "") for side, origin in origins.items()})


def merged(texts: Iterable[str]) -> str:
    """One mark for a label map from the marks of its segments, or "" if they have none."""
    marks = [mark for text in texts if (mark := Mark.parse(text))]
    if not marks:
        return ""
    glands = {side: gland for mark in marks for side, gland in mark.glands.items()}
    return str(Mark(max(mark.model for mark in marks), max(mark.scan for mark in marks), glands))
