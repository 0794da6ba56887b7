"""Reading an atlas case: its CT and the glands that were drawn on it."""

from dataclasses import dataclass, replace

import SimpleITK as sitk

from ..io.file_roles import is_label_name, prefixes
from ..io.listing import image_extension
from ..io.scan import Scan, dicom_headers, read_scan, scan_among
from ..io.structures.choice import Structure, choose_glands, inventory
from ..io.structures.mask_files import legend_structures, named_structures, numbered_structures
from ..io.structures.names_file import NAMES_FILE
from ..sides import Side
from . import nnunet
from .folder import AtlasCase, find_cases

__all__ = ["AtlasCase", "ContouredCase", "find_cases", "read_case"]


@dataclass(frozen=True)
class ContouredCase:
    scan: Scan
    masks: dict[Side, sitk.Image]
    """0 and 1 on the scan's grid. A side that is missing is unknown, not background."""
    structures: dict[Side, str]
    """The name of the structure behind each mask."""
    problems: tuple[str, ...]
    patient_key: str | None
    """A SHA-256 of the DICOM patient ID, which scans of one patient share."""


def read_case(case: AtlasCase) -> ContouredCase:
    headers = dicom_headers(case.files) if case.path.is_dir() else []
    scan = scan_among(case.files, headers, case.path) if case.path.is_dir() else read_scan(case.path)
    structures = []
    if headers:
        from ..io.dicom.structures import dicom_structures

        structures = dicom_structures(headers, scan)
    structures += _file_structures(case, scan, any(structure.side for structure in structures))
    glands = choose_glands(structures, case.names)
    problems = glands.unresolved + glands.empty
    if not glands.masks and not problems:
        problems.append(
            f"no parotid gland found ({inventory(structures)}); add its contours, or name them in {NAMES_FILE}"
        )
    patient_key = scan.series.patient_key if scan.series else None
    return ContouredCase(scan, glands.masks, glands.names, tuple(problems), patient_key)


def _file_structures(case: AtlasCase, scan: Scan, has_glands: bool) -> list[Structure]:
    """The structures in the case's other images. Bare label values count only where no gland goes by a name."""
    starts = [*prefixes(scan.files[0]), case.name]
    images = [path for path in case.files if image_extension(path) and path not in scan.files]
    structures = [structure for path in images for structure in named_structures(path, scan.image, starts)]
    wanted = {name.casefold() for name in case.names.values()}
    unnamed = [one for one in structures if one.whole_file and not (one.side or wanted & one.spellings())]
    has_glands = has_glands or any(one.side or wanted & one.spellings() for one in structures)
    if has_glands and not any(name.rpartition(":")[2].isdecimal() for name in wanted):
        return structures
    legends = [nnunet.read_legend(path) for path in case.files if path.name == nnunet.DESCRIPTION]
    for whole in unnamed:
        if is_label_name(whole.alias) or len(unnamed) == 1:
            labelled = _label_structures(whole, scan, legends, bool(wanted))
            structures = [one for one in structures if one is not whole or not labelled] + labelled
    return structures


def _label_structures(
    whole: Structure, scan: Scan, legends: list[dict[str, list[int]]], named: bool
) -> list[Structure]:
    if legends:
        return legend_structures(whole.file, scan.image, legends[0])
    structures = numbered_structures(whole.file, scan.image)
    if len(structures) > 1 or is_label_name(whole.alias):
        return structures
    return [replace(one, side=None) for one in structures if named]  # One value: the mask of who knows what.
