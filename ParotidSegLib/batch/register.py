"""The patients' keys, and the one file that links them to the patients."""

import csv
import io
import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from ..files import write_bytes
from ..io.zips import Member
from ..people import Person, identities
from ..progress import Notify
from ..reports.documents import csv_bytes
from ..reports.publishing import checksum, publish
from .folder import Listing

REGISTER = "parotidseg-series.json"
IDENTIFYING = "IDENTIFYING-do-not-share.csv"
_PERSON = ("patient_id", "patient_name", "birth_date", "sex", "issuer")
_COLUMNS = ("patient", *_PERSON, "case", "source", "series_uid", "series")
_LETTERS, _KEY_LENGTH = "bcdfghjklmnpqrstvwxz", 5
"""No digits or vowels, so that a key is never taken for an ID or a name."""


@dataclass
class Register:
    """What outlasts a batch, by each series' neutral name. Keys are drawn by chance, so this is fit to share."""

    cases: dict[str, str] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)
    checksum: str = ""
    """Of the identifying file, as we wrote it."""

    @classmethod
    def read(cls, out: Path) -> "Register":
        try:
            return cls(**json.loads((out / REGISTER).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def enrol(self, out: Path, listing: Listing) -> dict[str, str]:
        """The patient's key for each series of the listing. A new series gets that of its patient's others."""
        present = {series.name: series for series in listing.series.values()}
        gone = {row["series"]: row for row in self._rows(out) if row["patient"] and row["series"] not in present}
        people = [series.person for series in present.values()]
        people += [Person(*(row[column] for column in _PERSON)) for row in gone.values()]
        visits = [*(series.visit for series in present.values()), *gone]
        who = dict(zip([*present, *gone], identities(people, visits), strict=True))
        keys = {who[name]: self.patients[name] for name in reversed(who) if name in self.patients}
        fresh = _fresh_keys(set(self.patients.values()))
        for name in present:
            if name not in self.patients:
                self.patients[name] = keys[who[name]] = keys.get(who[name]) or next(fresh)
        self.cases |= {series.name: name for name, series in listing.series.items()}
        if present:
            self._write(out)
        return {name: self.patients[series.name] for name, series in listing.series.items()}

    def write_identifying(self, out: Path, listing: Listing, shown: Mapping[str, str], notify: Notify) -> Path | None:
        """`shown` has the name that each case got in the summary. Rows of series that are gone are carried over."""
        rows = []
        for name, series in listing.series.items():
            row = dict(zip(_PERSON, astuple(series.person), strict=True))
            row |= {"patient": self.patients[series.name], "case": shown.get(name, name), "series": series.name}
            row |= {"series_uid": series.first.series_uid}
            rows += [row | {"source": source} for source in dict.fromkeys(_folder_of(path) for path in series.files)]
        unnamed = {case.name: case.path for case in listing.cases if case.is_neutral}
        unnamed |= {name: one.path for name, one in listing.remainders.items() if name.rstrip("/") != one.path.name}
        rows += [{"case": name, "source": _full(path)} for name, path in unnamed.items() if name not in listing.series]
        if not rows:
            return None
        listed = {row.get("series") or row["source"] for row in rows}
        rows += [row for row in self._rows(out) if row["series"] and row["series"] not in listed]
        content = csv_bytes(_COLUMNS, sorted(rows, key=lambda row: (row.get("patient") or "~", row["case"])))
        path = publish(out / IDENTIFYING, content, self.checksum, notify)
        path.chmod(0o600)
        if path.name == IDENTIFYING:
            self.checksum = checksum(content)
        self._write(out)
        return path

    def _write(self, out: Path) -> None:
        write_bytes(out / REGISTER, json.dumps(asdict(self), indent=1).encode())

    def _rows(self, out: Path) -> list[dict[str, str]]:
        """Only as we wrote them: a spreadsheet drops an ID's leading zeros, which could join two patients."""
        content = (out / IDENTIFYING).read_bytes() if (out / IDENTIFYING).is_file() else b""
        if checksum(content) != self.checksum:
            return []
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def _fresh_keys(taken: set[str]) -> Iterator[str]:
    while True:
        key = "patient-" + "".join(secrets.choice(_LETTERS) for _ in range(_KEY_LENGTH))
        if key not in taken:
            taken.add(key)
            yield key


def _full(path: Path) -> str:
    return f"{path.parent}/{path.inner}" if isinstance(path, Member) else str(path)


def _folder_of(path: Path) -> str:
    return _full(path).rpartition("/")[0] if isinstance(path, Member) else str(path.parent)
