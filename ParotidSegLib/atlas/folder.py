"""Finding the cases of an atlas folder, and what belongs to none, without reading the scans."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError
from ..io.file_roles import (
    doses_beside,
    holds_labels,
    is_contours,
    is_only_contours,
    prefixes,
    side_by_side,
    suggests_contours,
)
from ..io.images.image_file import with_voxel_files
from ..io.listing import entries, files_under, image_extension, is_document, stem, unique_names
from ..io.scan import Scan, dicom_headers
from ..io.structures.names import folded
from ..io.structures.names_file import NAMES_FILE, Instructions, is_like_names_file, names_file, read_instructions
from ..io.tree import Tree
from ..io.zips import is_zip
from ..privacy import shareable
from ..progress import Notify
from ..sides import Side
from . import nnunet
from .series import AtlasSeries

if TYPE_CHECKING:
    from ..dose.distribution import Dose
    from ..io.dicom.discovery import Series


_NO_CONTOURS = "no contours refer to it"


@dataclass(frozen=True)
class AtlasCase:
    name: str
    files: tuple[Path, ...]
    """Every file that its content depends on."""
    names: Mapping[Side, str]
    """The structures that are named outright."""
    path: Path
    """Its folder or, where it shares a folder with other cases, its image. Under a neutral name it does not exist."""
    reviewed: bool = False
    """Whether ParotidSeg's own unedited results count as its contours."""
    doses: tuple[Path, ...] = ()
    """Its RTDOSE files, and the images beside it that are named as doses."""
    series_files: tuple[Path, ...] = ()
    """Those of `files` that are its CT, if that is DICOM."""
    series: str = ""
    """The neutral name of that series, which is the same in every tree."""
    source: Path | None = None
    """Where a case with a neutral name lies. It may name the patient."""
    dose_fault: str = ""
    """Why none of `doses` can be taken for its total."""
    dose_folder: Path | None = None
    """Where `doses` lie, if they were given apart."""

    @property
    def aliases(self) -> list[str]:
        """What the user's files for it may be named after, the longest first. They may name the patient."""
        names = [self.name, *(prefixes(self.path) if self.path.is_file() else ())]
        if self.source:
            home = next((one for one in self.source.parents if one.parent == self.path.parent != one), self.source)
            names.append(home.stem if is_zip(home) else home.name)
        return sorted(filter(None, names), key=len, reverse=True)

    def dose(self, scan: Scan) -> "Dose | None":
        from ..dose.choice import choose_dose

        folder = self.dose_folder or self.source or self.path
        return choose_dose(self.doses, scan, folder, self.aliases, self.dose_fault)


@dataclass(frozen=True)
class Unreadable:
    """A file of no case, which may hold one. Its name is neutral, since the file's may be a patient's."""

    name: str
    reason: str
    """Fit to share."""
    details: str


@dataclass
class Listing:
    cases: list[AtlasCase] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """A line for each thing that is not used, with the reason."""
    unreadable: list[Unreadable] = field(default_factory=list)
    """Each has a line in `passed_over` too."""

    def use_doses(self, folder: Path, notify: Notify) -> None:
        """Give the cases the doses that are named after them there, in place of their own."""
        from ..dose.choice import doses_by_case

        found = doses_by_case(cases_by_alias(self.cases), folder, notify)
        self.cases = [
            replace(one, doses=found.get(one.name, ()), dose_fault="", dose_folder=folder) for one in self.cases
        ]


def cases_by_alias(cases: Sequence[AtlasCase]) -> dict[str, set[str]]:
    """The names of the cases that each folded name may stand for. A case's own name stands for it alone."""
    owners = defaultdict(set)
    for case in cases:
        for alias in case.aliases:
            owners[folded(alias)].add(case.name)
    return {**owners, **{folded(case.name): {case.name} for case in cases}}


def find_cases(folder: Path, names: Mapping[Side, str] | None = None, reviewed: bool = False) -> list[AtlasCase]:
    return list_atlas(folder, names, reviewed).cases


def list_atlas(folder: Path, names: Mapping[Side, str] | None = None, reviewed: bool = False) -> Listing:
    """The cases by name. A case's own names file comes before the arguments, and those before the atlas's file."""
    folder = Path(folder)
    if not folder.is_dir():
        raise ParotidSegError(f"the atlas {folder} is not a folder; check the path")
    listing = list_folder(folder, names or {}, reviewed)
    if not listing.cases:
        fault = f"the atlas {folder} is empty: it has no cases; give each contoured CT a sub-folder"
        raise ParotidSegError("\n".join([fault, *listing.passed_over]))
    return listing


def list_folder(folder: Path, names: Mapping[Side, str], reviewed: bool = False) -> Listing:
    """As `list_atlas`, for a folder that may have no case yet."""
    files, folders = entries(folder)
    given = read_instructions(names_file(files), Instructions())
    given = Instructions(given.names | dict(names), given.reviewed or reviewed)
    tree = Tree(folder)
    lister = _Lister(tree)
    if nnunet.is_dataset(folder):
        taken = {parent for path in lister.add_dataset(folder, given) for parent in (path, *path.parents)}
        files = [path for path in files if path not in taken]
        folders = [path for path in folders if path not in taken and path.name not in nnunet.FOLDERS]
    for path in folders:
        lister.add_sub_folder(path, given)

    images = [path for path in files if image_extension(path)]
    doses = doses_beside(images)
    images = sorted(set(images).difference(*doses.values()))
    groups = side_by_side(images)
    dicom = [path for path in files if path in tree.home and path not in tree.not_dicom]
    dicom = dicom if lister.series.is_case(folder, dicom) else []
    has_one_scan = (
        not (lister.cases or lister.series.homeless) and len(groups) + bool(dicom) == 1 and not any(groups.values())
    )
    if has_one_scan and all(path in groups or is_only_contours(path) for path in images):
        lister = _Lister(tree)  # The folder is itself a case: no contours are named after some other scan.
        lister.add_folder_case(folder, files_under(folder), given, whole_tree=True)
        lister.pass_over_unreadable()
        return lister.listing()
    legend = list(filter(nnunet.is_description, files))
    for image, companions in groups.items():
        lister.add(stem(image), [image, *companions, *legend], given, image, doses=tuple(doses.get(image, ())))
    if dicom:
        lister.add_folder_case(folder, dicom, given)
    lister.add_homeless(given)
    used = {names_file(files), *(path for case in lister.cases for path in case.files)}
    used.update(with_voxel_files([path for case in lister.cases for path in case.doses]))
    lister.pass_over_files([path for path in files if path in tree.not_dicom and path not in used])
    lister.pass_over_dicom()
    lister.pass_over_unreadable()
    return lister.listing()


class _Lister:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._atlas, self.series = tree, tree.folder, AtlasSeries(tree)
        self._given: dict[Path, Instructions] = {}
        self.cases: list[AtlasCase] = []
        self._passed_over: list[str] = []
        self._unreadable: dict[Path, str] = {}

    def listing(self) -> Listing:
        choices = [(case.name, case.path.name if case.path.is_file() else case.name) for case in self.cases]
        names = unique_names(choices)
        cases = (replace(case, name=name) for case, name in zip(self.cases, names, strict=True))
        free = (name for number in count(1) if (name := f"item-{number}") not in names)
        unreadable = [
            Unreadable(next(free), shareable(fault, path, is_named=False), fault)
            for path, fault in self._unreadable.items()
        ]
        return Listing(sorted(cases, key=lambda case: case.name), self._passed_over, unreadable)

    def add(self, name: str, files: list[Path], given: Instructions, path: Path, doses: tuple[Path, ...] = ()) -> None:
        self.cases.append(AtlasCase(name, tuple(with_voxel_files(files)), given.names, path, given.reviewed, doses))

    def add_homeless(self, given: Instructions) -> None:
        for scan in self.series.homeless:
            own = next((self._given[home] for home in scan.homes if home in self._given), given)
            self.add(
                scan.name, [*scan.files, *scan.contours], own, scan.first.path.parent, self._tree.doses(None, scan)
            )
            self._set_series(scan, scan.files, is_neutral=True)

    def _set_series(self, scan: "Series", files: list[Path], *, is_neutral: bool) -> None:
        case = replace(
            self.cases[-1], series_files=tuple(files), series=scan.name, dose_fault=self._tree.dose_fault(scan)
        )
        neutral = replace(case, name=scan.name, path=self._atlas / scan.name, source=case.path)
        self.cases[-1] = neutral if is_neutral else case

    def pass_over_dicom(self) -> None:
        """Whatever the cases leave of the tree's DICOM and zip files."""
        tree, used = self._tree, {path for case in self.cases for path in (*case.files, *case.doses)}
        cases = {case.series for case in self.cases}
        for series in tree.every_series:
            if series.name not in cases and (series.first.path not in used or not series.why_no_scan):
                self._pass_over(series.first.path, f"with the rest of its series, {series.why_no_scan or _NO_CONTOURS}")
        for path in (path for path in tree.orphans if path not in used and path not in tree.cut_short):
            self._pass_over(path, tree.orphans[path])
        for archive in filter(is_zip, tree.files):
            if unread := sum(path in tree.not_dicom and not is_document(path) for path in tree.files[archive]):
                self._pass_over(archive, f"{unread} of its files, since only DICOM is read inside a zip file")

    def pass_over_unreadable(self) -> None:
        """A case says so itself if one of its files cannot be read, but it never opens a zip file."""
        used = {path for case in self.cases for path in (*case.files, *case.doses) if not is_zip(path)}
        for path, fault in (self._tree.faults | self._tree.cut_short).items():
            if path not in used:
                self._unreadable[path] = fault
                self._pass_over(path, fault)

    def add_sub_folder(self, folder: Path, given: Instructions) -> None:
        own = entries(folder)[0]
        given = read_instructions(names_file(own), given)
        if nnunet.is_dataset(folder):
            self.add_dataset(folder, given)
            self.pass_over_files(list(_unread_names_files(own, folder)))
            return
        files = files_under(folder, [self._atlas])
        self._given[folder] = given
        if not self.series.is_case(folder, files):
            rest = [path for path in files if path in self._tree.not_dicom and not is_document(path)]
            self.pass_over_files([*rest, *_unread_names_files(files, folder)])
        elif suggests_contours(folder.name) and files and not _may_hold_scan(files):
            self._pass_over(folder, "it holds contours, and no scan")
        else:
            self.add_folder_case(folder, files, given)

    def add_folder_case(
        self, folder: Path, files: list[Path], given: Instructions, *, whole_tree: bool = False
    ) -> None:
        content = [path for path in files if not is_document(path) and not is_like_names_file(path)]
        if not content:
            self._pass_over(folder, "it holds no scan")
            return
        name = folder.name if folder.name not in ("", "..") else folder.resolve().name
        tree, scan = self._tree, self.series.of_home.get(folder)
        doses = tree.doses(folder if whole_tree or folder != self._atlas else None, scan)
        own = self.series.files_of(folder, content)
        self.add(name, list(dict.fromkeys([*own, *filter(nnunet.is_description, files)])), given, folder, doses)
        if scan:
            is_neutral = tree.giveaways(codes=bool(self.series.homeless)).are_in(name)
            self._set_series(scan, [path for path in scan.files if tree.home[path] == folder], is_neutral=is_neutral)
        images = set(with_voxel_files([path for path in content if image_extension(path)]))
        unknown = [path for path in content if path not in images and path in tree.not_dicom]
        self.pass_over_files([*unknown, *_unread_names_files(files, folder)])

    def add_dataset(self, folder: Path, given: Instructions) -> set[Path]:
        """Returns the files that are its own."""
        dataset, description = nnunet.read_dataset(folder), nnunet.description_in(folder)
        for name, (image, labels) in dataset.cases.items():
            self.add(name, [image, *labels, description], given, image)
        for path, reason in dataset.passed_over:
            self._pass_over(path, reason)
        return {description, *(path for image, labels in dataset.cases.values() for path in (image, *labels))}

    def pass_over_files(self, files: Sequence[Path]) -> None:
        for path in files:
            if is_like_names_file(path):
                reason = f"only a plain text file named {NAMES_FILE}, in the atlas's or a case's own folder, is read"
            elif is_contours(path):
                reason = "it holds contours, and is not named after a scan beside it"
            elif image_extension(path):
                reason = "it lies among several CT series; give it a folder with its own scan"
            else:
                reason = "it is not DICOM, NRRD, NIfTI or MetaImage"
            self._pass_over(path, reason)

    def _pass_over(self, path: Path, reason: str) -> None:
        shown = path.relative_to(self._atlas) if path.is_relative_to(self._atlas) else path
        self._passed_over.append(f"passed over {shown}: {reason}")


def _unread_names_files(files: Sequence[Path], folder: Path) -> Iterator[Path]:
    read = names_file([path for path in files if path.parent == folder])
    return (path for path in files if path != read and is_like_names_file(path))


def _may_hold_scan(files: Sequence[Path]) -> bool:
    if not all(holds_labels(path) for path in files if image_extension(path)):
        return True
    try:
        return any(header.is_ct_slice for path in files for header in dicom_headers([path]))
    except ParotidSegError:
        return True  # It is reported as a case that cannot be read.
