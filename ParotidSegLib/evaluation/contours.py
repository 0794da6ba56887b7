"""Contours that were made elsewhere, for the cases that are scored: a vendor's, a second reader's or a batch's."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..alignment.region import rough_regions
from ..alignment.template import shipped_template
from ..atlas import nnunet
from ..atlas.checks import anatomy_fault
from ..atlas.folder import AtlasCase, cases_by_alias
from ..atlas.reading import image_structures
from ..batch.record import EARLIER, OTHER_SCAN, Record
from ..batch.register import Register
from ..errors import ParotidSegError
from ..io.digests import scan_digest
from ..io.file_roles import after_prefix, holds_labels, is_other_modality, says_only_contours
from ..io.listing import entries, image_extension, stem
from ..io.scan import Scan, dicom_headers, scan_among
from ..io.structures.choice import choose_glands, inventory
from ..io.structures.gland import Gland
from ..io.structures.label_file import is_of_another_scan
from ..io.structures.names import folded
from ..io.structures.names_file import LEAVE_OUT, NAMES_FILE, Instructions, names_file, read_instructions
from ..io.structures.structure import Structure
from ..io.tree import Tree
from ..io.zips import Member
from ..privacy import quoted
from ..sides import Side
from ..volume import Volume

if TYPE_CHECKING:
    from ..io.dicom.file import DicomFile

_SET_ASIDE = re.compile(rf"({EARLIER}|{OTHER_SCAN})-\d+")


@dataclass
class Contours:
    """A side that is in neither table was left empty. That counts as a failure."""

    glands: dict[Side, Gland] = field(default_factory=dict)
    missing: dict[Side, str] = field(default_factory=dict)
    """Why a gland cannot be scored. The words are fit for the user's own screen only."""
    files: Sequence[Path] = ()
    version: str = ""
    """Of the ParotidSeg whose batch made them, if one did."""


class ContourFolder:
    """Matches a folder's files to cases: by name, and DICOM also by the series that it was drawn on."""

    def __init__(self, folder: Path, cases: Sequence[AtlasCase]) -> None:
        if not folder.is_dir():
            raise ParotidSegError(f"the contours {folder} are not a folder; check the path")
        homes = {path.parent for case in cases for path in case.files}
        if any(home.resolve().is_relative_to(folder.resolve()) for home in homes):
            raise ParotidSegError(
                f"the contours {folder} hold the cases' own files, which would be scored against themselves; "
                "give a folder apart from the cases"
            )
        self.folder = folder
        self.first_fault = ""
        """Why the first contours that belong to a case could not be used."""
        loose = entries(folder)[0]
        self._given = read_instructions(names_file(loose), Instructions())
        self._legend = list(filter(nnunet.is_description, loose))
        tree = Tree(folder)
        files = [path for path in tree.home if not _is_set_aside(path.relative_to(folder))]
        files = [path for path in files if not (isinstance(path, Member) and path in tree.not_dicom)]
        self._by_case = _by_case(folder, files, cases, self._given.names.values())
        no_contours = {*tree.not_dicom, *tree.faults, *(path for one in tree.every_series for path in one.files)}
        self._dicom_contours = _contour_files([path for path in files if path not in no_contours])
        self._candidates = {*filter(image_extension, files), *tree.faults, *(one.path for one in self._dicom_contours)}
        self._used: set[Path] = set()

    def unmatched(self) -> list[Path]:
        """The images, DICOM contours and unreadable files that belong to none of the cases, once all have been read."""
        named = {path for paths in self._by_case.values() for path in paths}
        return sorted(self._candidates - named - self._used)

    def read(self, case: AtlasCase, scan: Scan) -> Contours:
        named = self._by_case.get(case.name, [])
        files = sorted({*named, *self._drawn_on(scan)})
        self._used.update(files)
        try:
            if not files:
                raise ParotidSegError("the folder has no contours for this case")
            contours = self._choose(case, scan, named, files)
        except ParotidSegError as error:
            contours = Contours(missing=dict.fromkeys(Side, str(error)))
        contours.files = files
        if files and contours.missing and not self.first_fault:
            self.first_fault = f"in {case.name}, {next(iter(contours.missing.values()))}"
        return contours

    def _choose(self, case: AtlasCase, scan: Scan, named: list[Path], files: list[Path]) -> Contours:
        own = [path for path in named if path.parent.parent == self.folder]
        names = read_instructions(names_file(own), self._given).names
        headers = dicom_headers(files)
        images = list(filter(image_extension, files))
        if images or not scan.series:  # or the UIDs say whose they are
            _refuse_another_scan(named, scan, self.folder)
        legend = list(filter(nnunet.is_description, own)) or self._legend
        source = Path(next((alias for alias in case.aliases if alias != case.name), case.name))
        theirs = AtlasCase(case.name, (*images, *legend), names, self.folder, source=source)
        structures = image_structures(theirs, scan)
        if headers:
            from ..io.dicom.structures import dicom_structures

            structures += dicom_structures(headers, scan)
        if not (structures or images):
            raise ParotidSegError("the folder has no contours for this case")
        contours = _glands(structures, names, scan)
        if record := Record.read(files[0].parent):
            contours.version = record.recipe.version
            unasked = (side for side in Side if side.word not in record.recipe.structures)
            contours.missing |= {
                side: "the batch was not asked for it" for side in unasked if side not in contours.glands
            }
        return contours

    def _drawn_on(self, scan: Scan) -> list[Path]:
        if scan.series is None:
            return []
        from ..io.dicom.series import drawn_on, references

        image = scan.series.slices[0]
        return [file.path for file in self._dicom_contours if any(references(file)) and drawn_on(file, image)]


def _contour_files(dicom_files: Sequence[Path]) -> "list[DicomFile]":
    if not dicom_files:
        return []
    from ..io.dicom.series import contour_files

    return contour_files(dicom_headers(dicom_files))


def _is_set_aside(path: Path) -> bool:
    """Whether it is one of the results that a batch has replaced."""
    return any(_SET_ASIDE.fullmatch(part) for part in path.parts[1:-1])


def _by_case(
    folder: Path, files: Sequence[Path], cases: Sequence[AtlasCase], structures: Collection[str]
) -> dict[str, list[Path]]:
    """The files that are named after each case, or lie in a sub-folder that is. A name that fits two fits none."""
    owners = cases_by_alias(cases)
    in_batch = Register.read(folder).cases  # A batch may have another name for a DICOM series than an atlas has.
    exact = {case.name: {case.name} for case in cases}
    exact |= {in_batch[case.series]: {case.name} for case in cases if case.series in in_batch}
    found = defaultdict(list)
    for path in files:
        entry, *inside = path.relative_to(folder).parts
        for name in [entry] if inside else _case_names(path, structures):
            if len(owner := exact.get(name) or owners.get(folded(name), set())) == 1:
                found[min(owner)].append(path)
                break
    return found


def _case_names(path: Path, structures: Collection[str]) -> list[str]:
    """For `p1_Parotid_L.nrrd`, `p1_Parotid_L` and `p1`. The rest must say only what it holds, or be in `structures`."""
    name = stem(path) if image_extension(path) else path.stem
    starts = [name[: found.start()] for found in re.finditer(r"[\W_]", name)][::-1]
    rests = {start: after_prefix(path, [start]) or "" for start in starts}
    known = {folded(one.rpartition(":")[0] or one) for one in structures}
    return [name, *(start for start, rest in rests.items() if says_only_contours(rest) or folded(rest) in known)]


def _refuse_another_scan(files: Sequence[Path], scan: Scan, folder: Path) -> None:
    """A CT that lies with the contours shows whether a name that matches is the same case."""
    headers = dicom_headers(files)
    images = [path for path in files if image_extension(path) and not is_other_modality(stem(path))]
    if any(file.is_ct_slice for file in headers) or any(holds_labels(path) is False for path in images):
        try:
            theirs = scan_among(files, headers, folder)
        except ParotidSegError as error:
            raise ParotidSegError(f"the CT beside the contours cannot be compared: {quoted(error)}") from error
        is_in_place = theirs.volume.upright().grid.matches(scan.volume.upright().grid)
        if not is_in_place or scan_digest(theirs) != scan_digest(scan):
            raise ParotidSegError("the CT beside the contours is not the case's; if they do fit the case, remove it")


def _glands(structures: Sequence[Structure], names: Mapping[Side, str], scan: Scan) -> Contours:
    contours = Contours()
    # A label map, or a result of ours, speaks for both glands. Among named structures, one that is absent is unknown.
    speaks_for_both = not structures or any(
        one.side and (one.alias.isdigit() or (one.mark and one.mark.model)) for one in structures
    )
    for side in Side:
        wanted = names.get(side)
        choice = choose_glands(structures, {**names, side.other: LEAVE_OUT}, scan.volume.grid)
        gland, is_listed = choice.glands.get(side), bool(wanted) or any(one.side is side for one in structures)
        # --left and --right name the reference's structures, so only the names file helps here.
        doubts = [*choice.unresolved, *([] if is_listed else choice.missing.values())]
        doubts = [re.sub(rf"--{side.word},? or (in )?", "", doubt) for doubt in doubts]
        if wanted == LEAVE_OUT:
            doubts.append(f"{NAMES_FILE} leaves it out")
        elif (gland and gland.has_foreign_grid) or is_of_another_scan([gland.structure] if gland else structures, scan):
            doubts.append("the contours were made for another scan")
        elif gland and gland.fault:
            doubts.append(gland.fault)
        elif not (doubts or is_listed or speaks_for_both):
            doubts.append(
                f"no structure is named as the {side.word} gland ({inventory(structures)}); "
                f"if one is, name it in {NAMES_FILE}"
            )
        if doubts:
            contours.missing[side] = "; ".join(doubts)
        elif gland:
            contours.glands[side] = gland
    return contours


def anatomy_remark(side: Side, mask: Volume, scan: Scan) -> str:
    """Why a contour cannot be that gland. It is scored all the same, or a source would gain by its worst faults."""
    try:
        return anatomy_fault(side, mask, scan, rough_regions(scan.volume, shipped_template())) or ""
    except ParotidSegError:
        return ""
