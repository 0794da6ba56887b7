"""Finding the scans of a batch, and saying why anything else in its folder is none."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError
from ..io.file_roles import doses_beside, is_contours
from ..io.images.image_file import with_voxel_files
from ..io.listing import files_under, image_extension, is_document, unread_format
from ..io.tree import Tree
from ..privacy import shareable
from .names import Names
from .record import Facts
from .source import Case, counted, hidden

if TYPE_CHECKING:
    from ..io.dicom.discovery import Series


@dataclass(frozen=True)
class Remainder:
    """Something in the folder that is no case, nor a part of one."""

    path: Path
    reason: str
    """Fit to share."""
    fault: str = ""
    """The whole message, if it cannot be read."""
    facts: Facts = field(default_factory=Facts)


@dataclass(frozen=True)
class Listing:
    cases: list[Case]
    """In order of name."""
    remainders: dict[str, Remainder]
    series: "dict[str, Series]" = field(repr=False)
    """By the name of their case or remainder."""
    is_archive: bool
    """Whether the folder's own names are kept out of the reports."""

    @property
    def passed_over(self) -> dict[str, str]:
        return {name: one.reason for name, one in self.remainders.items() if not one.fault}


def list_batch(folder: Path, out: Path | None = None, earlier_names: Mapping[str, str] | None = None) -> Listing:
    """Each CT series, image file and sub-folder of images is a case. The output folder `out` is not looked into.

    `earlier_names` has the case that each series was in earlier batches, by its neutral name.
    """
    tree = Tree(folder, [out] if out else [])
    images = list(filter(image_extension, tree.files[folder]))
    doses = doses_beside(images)
    used = {dose for own in doses.values() for dose in own}
    paths = [path for path in images if path not in used and not is_contours(path)]
    paths += [home for home in tree.folders if home not in tree.scans_in and _holds_image(tree.files[home])]
    names = Names(tree, paths, out, earlier_names or {})
    cases = [_image_case(tree, path, names, doses.get(path, [])) for path in paths]
    near_damage = {path.parent for path in tree.faults}
    cases += [_series_case(tree, scan, names, near_damage) for scan in tree.scans]
    series = {names.of_series[scan]: scan for scan in tree.scans} | {one.name: one for one in tree.other_series}

    remainders = {one.name: Remainder(one.first.path, one.why_no_scan, facts=_facts(one)) for one in tree.other_series}
    numbered = (f"item-{number}" for number in count(1))
    taken = {case.name for case in cases}
    for one in sorted(_remainders(tree, cases, names, out), key=lambda one: one.path):
        name = one.path.name + "/" * one.path.is_dir()
        is_dicom = one.path in tree.home and one.path not in tree.not_dicom  # whose names are not the user's choice
        if names.is_archive or is_dicom or one.path.parent != folder or names.gives_away(name) or name in remainders:
            name = next(name for name in numbered if name not in taken)
        remainders[name] = one
    if not cases and not any(one.fault for one in remainders.values()):
        found = "".join(f"\n  {one.path.relative_to(folder)}: {one.reason}" for one in remainders.values())
        raise ParotidSegError(f"{folder} holds no scans; give a folder with DICOM CT series or image files{found}")
    return Listing(sorted(cases, key=lambda case: case.name), remainders, series, names.is_archive)


def _holds_image(files: list[Path]) -> bool:
    return any(image_extension(path) and not is_contours(path) for path in files)


def _image_case(tree: Tree, path: Path, names: Names, doses: list[Path]) -> Case:
    doses = list(tree.doses(path, None)) if path.is_dir() else doses
    name = names.of_image[path]
    return Case(name, path, doses=tuple(doses), is_neutral=name in names.neutral)


def _series_case(tree: Tree, scan: "Series", names: Names, near_damage: set[Path]) -> Case:
    name, own, files = names.of_series[scan], names.own_folders.get(scan), scan.files
    notes = []
    if own:
        files = [path for path in files if tree.home[path] == own]
    elif not near_damage.isdisjoint(path.parent for path in files):
        notes.append("a damaged file lies beside its slices, and may be one of them")
    if name not in names.neutral and names.gives_away(name):
        notes.append("its name may identify a patient, and is kept from an earlier batch")
    if dose_fault := tree.dose_fault(scan):
        notes.append(f"no dose was measured: {dose_fault}")
    return Case(
        name,
        own or files[0],
        tuple(files),
        tuple(scan.contours),
        () if dose_fault else tree.doses(own, scan),
        _facts(scan),
        tuple(notes),
        name in names.neutral,
        names.first_version_inputs.get(scan, ""),
    )


def _facts(series: "Series") -> Facts:
    from ..io.dicom.facts import date_of, description_of

    return Facts(date=date_of(series.first), description=description_of(series.first), slices=series.count)


def _remainders(tree: Tree, cases: list[Case], names: Names, out: Path | None) -> Iterator[Remainder]:
    """All but the series. What lies in a case's own folder is that case's to report."""
    own = {case.path for case in cases}
    doses = {dose for case in cases for dose in case.doses}
    images = [path for path in tree.files[tree.folder] if image_extension(path)]
    used = set(with_voxel_files(images)) - (set(images) - own - doses)
    for path, fault in tree.faults.items():
        if tree.home.get(path) not in own or not tree.home[path].is_dir():
            yield Remainder(path, shareable(fault, path, is_named=False), fault)
    yield from (Remainder(path, reason) for path, reason in tree.orphans.items() if path not in doses)
    for home, files in tree.files.items():
        rest = [path for path in files if path in tree.not_dicom]
        if home == tree.folder:
            yield from (Remainder(path, _why_no_case(path)) for path in rest if path not in used)
        elif home not in own and (reason := _what_else_is_in(tree, home, rest, names)):
            yield Remainder(home, reason)
    yield from (Remainder(path, "it is hidden; to use it, rename it") for path in hidden(tree.folder) if path != out)
    if out and out.is_dir() and out.resolve().is_relative_to(tree.folder.resolve()) and _holds_more_than_results(out):
        yield Remainder(out, "it is the output folder, so any scan in it is not read")


def _why_no_case(file: Path) -> str:
    if not os.access(file, os.R_OK):
        return "it cannot be opened; check its permissions, or where it links to"
    if image_extension(file):
        return "it holds contours, not a scan"
    if is_document(file):
        return "it is a document"
    return unread_format(file) or "it is not a DICOM slice, nor named as NRRD, NIfTI or MetaImage"


def _what_else_is_in(tree: Tree, home: Path, rest: list[Path], names: Names) -> str:
    """For a sub-folder or zip file that is no case itself."""
    if not tree.files[home]:
        return "" if home in tree.faults else "it is empty, or all that it holds is hidden"
    reasons = []
    if (scan := tree.only_scan(home)) and names.own_folders.get(scan, home) != home:
        reasons.append(f"it holds a copy of {names.of_series[scan]}")
    if counts := counted(rest, home):
        reasons.append(f"it holds files that are not read: {counts}")
    if "another image" in counts:
        reasons.append("an image file is read only unpacked, on its own or in a folder with no other scan")
    return "; ".join(reasons)


def _holds_more_than_results(out: Path) -> bool:
    return not all(
        is_document(file) or file.name.startswith("labels.") or is_contours(file) for file in files_under(out)
    )


def with_patients(listing: Listing, keys: Mapping[str, str]) -> Listing:
    """`keys` has the patient of each series, by the name of its case or remainder."""
    cases = [replace(case, facts=replace(case.facts, patient=keys.get(case.name, ""))) for case in listing.cases]
    remainders = {
        name: replace(one, facts=replace(one.facts, patient=keys.get(name, "")))
        for name, one in listing.remainders.items()
    }
    return replace(listing, cases=cases, remainders=remainders)
