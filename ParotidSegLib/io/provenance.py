"""The mark by which ParotidSeg knows its own files, and who drew each gland in them.

A mark is one line of ASCII that fits the 79 characters of a NIfTI description:

    ParotidSeg model=3fa85c01d2e4 scan=77b01c9e5a02 L=a5d41402abc R=C7d793037a0

Each gland has its origin's initial, in upper case if it was reviewed, and a digest of its voxels when it was written.
A `*` follows if it began as another program's, and a `!` if there are reasons to look twice. Those are too long for
NIfTI, so they follow the mark only where there is room: `[Left, look twice: The scan ends inside the gland.]`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..sides import Side

FIELD = "ITK_FileNotes"
"""The header field that holds the mark. ITK carries this one from format to format."""
REASONS_FIELD = "ParotidSeg_LookTwice"
"""A field of their own, because ITK writes no NIfTI file from an image whose `FIELD` is any longer."""
TAG = "ParotidSeg"
"""The tag that holds a Slicer segment's mark, which Slicer keeps when it saves."""
ID_DIGITS = 12
DIGEST_DIGITS = 10
_MARK = re.compile(r"ParotidSeg model=(\w*) scan=([0-9a-f]{0,12})((?: [LR]=[acmACM][0-9a-f]*[*!]?)*)")
"""Nothing ends a mark, and in a PNG a checksum follows it, so the digest's length is part of the form."""
_REASONS = re.compile(r"\[(Left|Right)[a-z ,]*: ([^][|\\]{1,900})\]")
_LOST_REASONS = "The model gave reasons, whose text was lost in a format such as NIfTI."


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
    reasons: str = ""
    """The model's reasons to look twice at the gland as it drew it, in sentences."""
    is_foreign: bool = False
    """Whether it began as another program's, though the mark names a model for the other gland."""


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
            text += f" {side.name[0]}={initial}{gland.digest}{'*' if gland.is_foreign else '!' * bool(gland.reasons)}"
        return text

    @property
    def description(self) -> str:
        """The mark and its reasons, for an ROI or a segment."""
        return f"{self} {self._reasons()}".strip()

    @property
    def fields(self) -> dict[str, str]:
        """The mark and its reasons, for the header of an image."""
        return {key: text for key, text in ((FIELD, str(self)), (REASONS_FIELD, self._reasons())) if text}

    @classmethod
    def parse(cls, text: str) -> "Mark | None":
        """The mark within a text, if it has one."""
        if not (found := _MARK.search(text)):
            return None
        sides, origins = {side.name[0]: side for side in Side}, {origin[0]: origin for origin in Origin}
        reasons = {name[0]: sentences for name, sentences in _REASONS.findall(text)}
        glands = {
            sides[entry[0]]: GlandMark(
                origins[entry[2].lower()],
                entry[3:].rstrip("*!"),
                entry[2].isupper(),
                reasons.get(entry[0], _LOST_REASONS) if entry.endswith("!") else "",
                entry.endswith("*"),
            )
            for entry in found[3].split()
        }
        return cls(found[1], found[2], glands)

    @classmethod
    def of_fields(cls, fields: Mapping[str, str]) -> "Mark | None":
        return cls.parse(f"{fields.get(FIELD, '')} {fields.get(REASONS_FIELD, '')}")

    @classmethod
    def joined(cls, marks: Iterable["Mark"]) -> "Mark":
        """One mark for glands that each had their own. None of them is put down to a model that did not draw it."""
        parts = [mark.of(side) for mark in marks for side in mark.glands]
        models = {part.model[:ID_DIGITS] for part in parts} - {""}
        glands = {
            side: replace(gland, is_foreign=bool(models) and not part.model and gland.origin is not Origin.MANUAL)
            for part in parts
            for side, gland in part.glands.items()
        }
        model = "several" if len(models) > 1 else "".join(models)
        return cls(model, max((part.scan for part in parts), default=""), glands)

    def of(self, *sides: Side) -> "Mark":
        """The mark of those glands alone."""
        glands = {side: gland for side, gland in self.glands.items() if side in sides}
        if glands and all(gland.is_foreign or gland.origin is Origin.MANUAL for gland in glands.values()):
            return Mark("", self.scan, {side: replace(gland, is_foreign=False) for side, gland in glands.items()})
        return Mark(self.model, self.scan, glands)

    def _reasons(self) -> str:
        return " ".join(
            f"[{side.name.title()}{' before the edit' * (gland.origin is Origin.CORRECTED)}, "
            f"look twice: {gland.reasons}]"
            for side, gland in sorted(self.glands.items())
            if gland.reasons
        )


def presumed(origins: Mapping[Side, Origin]) -> Mark:
    """A mark for glands of ParotidSeg 0.1.0, which wrote none."""
    return Mark("unknown", "", {side: GlandMark(origin, "") for side, origin in origins.items()})


def merged(texts: Iterable[str]) -> str:
    """One mark for a label map from the marks of its segments, or "" if they have none."""
    marks = [mark for text in texts if (mark := Mark.parse(text))]
    return Mark.joined(marks).description if marks else ""
