"""An atlas folder, prepared case by case and checked as a whole."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..archive import FAULTS
from ..errors import FileInUse
from ..privacy import shareable
from ..progress import Progress, silent
from ..sides import Side
from ..workers import CRASHED, in_workers
from .cache import AtlasCache, code_key, files_key, key_of, sweep
from .folder import list_atlas
from .patients import Patient, read_patient
from .prepared import PreparedCase, prepare

_WORTH_WORKERS_BYTES = 20_000_000
"""Less than this is read sooner than worker processes start."""


class Atlas:
    """`names` gives the glands' structure names outright, and `reviewed` admits ParotidSeg's unedited contours."""

    def __init__(self, folder: Path | str, names: Mapping[Side, str] | None = None, reviewed: bool = False) -> None:
        sweep()
        self.folder = Path(folder).absolute()
        listing = list_atlas(self.folder, names, reviewed=reviewed)
        self.cases = {case.name: case for case in listing.cases}
        self.passed_over, self.unreadable = listing.passed_over, listing.unreadable
        self._cache = AtlasCache(self.folder)
        self._files = {name: files_key(case.files) for name, case in self.cases.items()}
        self._choices = {name: key_of(sorted(case.names.items()), case.reviewed) for name, case in self.cases.items()}
        self.prune_cache()

    def cache_entry(self, options: object, kind: str) -> Path:
        """The place for what is made from the whole atlas with these options."""
        return self._cache.entry(key_of(self._files), key_of(code_key(), self._choices, options), kind)

    def prune_cache(self) -> None:
        self._cache.prune({key_of(self._files), *self._files.values()})

    def shareable(self, name: str, message: str) -> str:
        return shareable(message, self.cases[name].path, self.cases[name].files)

    def prepared(self, alignment: str, progress: Progress = silent) -> dict[str, PreparedCase]:
        """Every case by name. Only those that are new or changed are read. A duplicate keeps no gland."""

        def entry(name: str) -> Path:
            return self._cache.entry(self._files[name], key_of(code_key(), self._choices[name], alignment), "case")

        done = {}
        for name in self.cases:
            with suppress(*FAULTS):
                done[name] = PreparedCase.load(entry(name))
        missing = {name: case for name, case in self.cases.items() if name not in done}
        size = sum(path.stat().st_size for case in missing.values() for path in case.files if path.exists())
        work = partial(prepare, alignment=alignment)
        outcomes: Iterable[tuple[str, PreparedCase | None]] = ((name, work(case)) for name, case in missing.items())
        if len(missing) > 1 and size > _WORTH_WORKERS_BYTES:
            outcomes = in_workers(work, missing)
        progress(0, "Reading and aligning the atlas")
        for name, case in outcomes:
            done[name] = case = case or PreparedCase([f"unreadable: {CRASHED}"])
            # A case whose problems name its files is read again next time, so that the names are not stored.
            if case.scan_digest and all(self.shareable(name, problem) == problem for problem in case.problems):
                with suppress(FileInUse):  # by another command, which wrote the same
                    case.save(entry(name))
            progress(len(done) / len(self.cases), "Reading and aligning the atlas")
        self.prune_cache()
        return _without_duplicates({name: done[name] for name in self.cases})

    def patients(self, cases: Mapping[str, PreparedCase]) -> dict[str, Patient]:
        """Of the DICOM cases."""
        return {
            name: read_patient(self.cases[name].files[case.slice_number])
            for name, case in cases.items()
            if case.slice_number is not None
        }


def _without_duplicates(cases: dict[str, PreparedCase]) -> dict[str, PreparedCase]:
    """Of the copies of one scan, the one with the most glands keeps them."""
    first: dict[str, str] = {}
    for name, case in sorted(cases.items(), key=lambda item: -len(item[1].glands)):
        if case.scan_digest and first.setdefault(case.scan_digest, name) != name:
            problem = f"duplicate scan: the same as {first[case.scan_digest]}"
            cases[name] = replace(case, problems=[*case.problems, problem], glands={})
    return cases


@dataclass(frozen=True)
class CaseCheck:
    """`left` and `right` are the names of the structures that were matched."""

    name: str
    left: str | None
    right: str | None
    left_ml: float | None
    right_ml: float | None
    problems: list[str]


def check_atlas(
    folder: Path | str,
    *,
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
) -> list[CaseCheck]:
    """What training would find in each case. It leaves out the glands and cases that have a problem."""
    return check_cases(Atlas(folder, names, reviewed), progress)


def check_cases(atlas: Atlas, progress: Progress = silent) -> list[CaseCheck]:
    return [
        CaseCheck(
            name,
            case.structures.get("left"),
            case.structures.get("right"),
            case.volumes_ml.get("left"),
            case.volumes_ml.get("right"),
            case.problems,
        )
        for name, case in atlas.prepared("affine", progress).items()
    ]
