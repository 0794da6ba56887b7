"""An atlas folder, prepared case by case and checked as a whole."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..archive import FAULTS
from ..progress import Progress, silent
from ..sides import Side
from ..workers import CRASHED, in_workers
from .cache import cache_folder, case_key, drop_stale, key_of
from .prepared import PreparedCase, prepare
from .reading import find_cases

_WORTH_WORKERS_BYTES = 20_000_000


class Atlas:
    """`names` gives the glands' structure names outright."""

    def __init__(self, folder: Path | str, names: Mapping[Side, str] | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.cases = {case.name: case for case in find_cases(self.folder, names)}
        self._keys = {name: case_key(case) for name, case in self.cases.items()}
        self.key = key_of(self._keys)
        self.cache = cache_folder(self.folder)
        drop_stale(self.cache, [self.key, *self._keys.values()])

    def prepared(self, alignment: str, progress: Progress = silent) -> dict[str, PreparedCase]:
        """Every case by name. Only those that are new or changed are read. A duplicate keeps no gland."""
        paths = {name: self.cache / f"{key}.{alignment}.case" for name, key in self._keys.items()}
        done = {}
        for name, path in paths.items():
            with suppress(*FAULTS):
                done[name] = PreparedCase.load(path)
        missing = {name: case for name, case in self.cases.items() if name not in done}
        size = sum(path.stat().st_size for case in missing.values() for path in case.files if path.exists())
        work = partial(prepare, alignment=alignment)
        outcomes: Iterable[tuple[str, PreparedCase | None]] = ((name, work(case)) for name, case in missing.items())
        if len(missing) > 1 and size > _WORTH_WORKERS_BYTES:
            outcomes = in_workers(work, missing)
        progress(0, "Reading and aligning the atlas")
        for name, case in outcomes:
            done[name] = case = case or PreparedCase([f"unreadable: {CRASHED}"])
            if case.scan_digest:
                case.save(paths[name])
            progress(len(done) / len(paths), "Reading and aligning the atlas")
        first: dict[str | None, str] = {}
        for name in sorted(self.cases, key=lambda name: -len(done[name].glands)):
            case = done[name]
            if case.scan_digest and first.setdefault(case.scan_digest, name) != name:
                problem = f"duplicate scan: the same as {first[case.scan_digest]}"
                done[name] = replace(case, problems=[*case.problems, problem], glands={})
        return {name: done[name] for name in self.cases}


def patient_numbers(cases: Iterable[PreparedCase]) -> list[int]:
    """A number for each case, which cases with the same DICOM patient ID or the same scan share."""
    numbers: dict[object, int] = {}
    result = []
    for index, case in enumerate(cases):
        keys = [key for key in (case.patient_key, case.scan_digest) if key]
        result.append(min((numbers[key] for key in keys if key in numbers), default=index))
        numbers |= dict.fromkeys(keys, result[-1])
    return result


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
    folder: Path | str, *, names: Mapping[Side, str] | None = None, progress: Progress = silent
) -> list[CaseCheck]:
    """What training would find in each case. It leaves out the glands and cases that have a problem."""
    return [
        CaseCheck(
            name,
            case.structures.get("left"),
            case.structures.get("right"),
            case.volumes_ml.get("left"),
            case.volumes_ml.get("right"),
            case.problems,
        )
        for name, case in Atlas(folder, names).prepared("affine", progress).items()
    ]
