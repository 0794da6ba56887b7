"""A case's folder of results, and the record in it that tells our files from the user's."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..dose.distribution import GlandDose
from ..files import replace, write_bytes
from ..reports.publishing import unused_path
from ..review import GlandReport

RECORD = "record.json"
PREVIEW = "preview.png"
EARLIER = "earlier"
OTHER_SCAN = "other-scan"
_KEPT = {EARLIER: "an earlier result", OTHER_SCAN: "the result of the scan that had this name before"}
"""The sub-folders that results are set aside in, and what they hold."""


def digest_of(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def digest_of_set(paths: Iterable[Path]) -> str:
    return hashlib.sha256("".join(sorted({digest_of([path]) for path in set(paths)})).encode()).hexdigest()


@dataclass(frozen=True)
class Recipe:
    """All that a result depends on, apart from the scan."""

    version: str
    model: str
    """Its identity, which covers the cut."""
    structures: dict[str, str]
    """The name of each gland that was asked for, by its side's word."""
    dicom_seg: bool
    added_to: str = ""
    """The digest of the structure set that the result is a copy of."""


@dataclass(frozen=True)
class Facts:
    """What a row of the summary says of a DICOM series."""

    patient: str = ""
    """A neutral key."""
    date: str = ""
    description: str = ""
    slices: int | None = None


@dataclass(frozen=True)
class Doses:
    key: str = ""
    """A digest of the dose and the labels that were measured, or "" if the case has no dose."""
    glands: dict[str, GlandDose] = field(default_factory=dict)
    """By the side's word."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_json(cls, values: dict[str, Any]) -> "Doses":
        glands = {side: GlandDose(**one) for side, one in values.pop("glands", {}).items()}
        return cls(glands=glands, **values)


@dataclass(frozen=True)
class Record:
    """The fields with a default are those that version 0.1.0 did not write."""

    recipe: Recipe
    settings: dict[str, Any]
    input: str
    """The digest of all the case's files, which shows without reading the scan that nothing has changed."""
    files: dict[str, str]
    """The digest of each result, as we wrote it."""
    glands: list[GlandReport]
    scan: str = ""
    """The digest of the files that the scan was read from, whatever their order and however many copies there are."""
    source: str = ""
    """A key of the batch's folder of scans."""
    notes: list[str] = field(default_factory=list)
    facts: Facts = field(default_factory=Facts)
    doses: Doses = field(default_factory=Doses)

    def write(self, folder: Path) -> None:
        values = asdict(self)
        write_bytes(folder / RECORD, json.dumps(values.pop("recipe") | values, indent=1).encode())

    @classmethod
    def read(cls, folder: Path) -> "Record | None":
        """None if there is none that we understand. All files in the folder then count as the user's."""
        try:
            values = dict(json.loads((folder / RECORD).read_bytes()))
            required = {key: values.pop(key) for key in ("version", "model", "structures", "dicom_seg")}
            recipe = Recipe(**required, added_to=values.pop("added_to", ""))
            glands = [GlandReport(**gland) for gland in values.pop("glands")]
            facts, doses = Facts(**values.pop("facts", {})), Doses.of_json(values.pop("doses", {}))
            return cls(recipe, files=dict(values.pop("files")), glands=glands, facts=facts, doses=doses, **values)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def unedited(self, folder: Path) -> set[str]:
        """The results that are there, as we wrote them."""
        present = (path for path in folder.iterdir() if path.name in self.files and path.is_file())
        return {path.name for path in present if digest_of([path]) == self.files[path.name]}

    def edited(self, folder: Path) -> set[str]:
        return {name for name in self.files if (folder / name).exists()} - self.unedited(folder)


def set_aside(folder: Path, names: Iterable[str], kind: str) -> None:
    """Move files into a new sub-folder. The record goes last, so that after a kill it still speaks for the rest."""
    aside = unused_path(folder, kind)
    aside.mkdir()
    for name in (*sorted(set(names) - {RECORD}), RECORD):
        if (folder / name).exists():
            replace(folder / name, aside / name)


def remarks(folder: Path, record: Record | None) -> list[str]:
    """What a reader of the summary should know about the files in a case's folder."""
    kept = [
        f"{content} is kept in {path.name}"
        for kind, content in _KEPT.items()
        for path in sorted(folder.glob(f"{kind}-[0-9]*/"))
    ]
    if record is None:
        return kept
    return [
        *record.notes,
        *record.doses.notes,
        *(f"{name} has changed since it was written" for name in sorted(record.edited(folder))),
        *kept,
    ]
