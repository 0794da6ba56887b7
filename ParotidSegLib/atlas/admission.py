"""Letting in the labels that a user gives for one scan, to export them or to add them to an atlas."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ..alignment.region import NoHead, rough_regions
from ..alignment.template import shipped_template
from ..errors import ParotidSegError, Unreviewed
from ..io.scan import Scan
from ..io.structures.gland import Gland
from ..io.structures.label_file import read_glands
from ..io.structures.names_file import LEAVE_OUT
from ..sides import Side
from .checks import alignment_fault, anatomy_fault, side_fault, size_fault, without_strays


def admit(
    path: Path,
    scan: Scan,
    names: Mapping[Side, str],
    *,
    notify: Callable[[str], None],
    reviewed: bool = False,
    resampled: bool = False,
    to_learn_from: bool = False,
) -> dict[Side, Gland]:
    """The file's glands, unless one of them cannot be right. `notify` is told of what is left out or filled in."""
    choice = read_glands(path, scan, names, resampled=resampled)
    glands = {side: replace(gland, reviewed=gland.reviewed or reviewed) for side, gland in choice.glands.items()}
    notes = [
        choice.missing.get(side, f"the {side.word} gland is left out: the file has none")
        for side in Side
        if side not in glands and names.get(side) != LEAVE_OUT
    ]
    if to_learn_from:
        unreviewed = "ParotidSeg's own unedited result; pass --reviewed if a clinician has reviewed it"
        if all(gland.awaits_review for gland in glands.values()):
            raise Unreviewed(f"{path} is {unreviewed}")
        notes += [f"the {s.word} gland is left out: it is {unreviewed}" for s in glands if glands[s].awaits_review]
        glands = {side: gland for side, gland in glands.items() if not gland.awaits_review}
    # What ParotidSeg itself has drawn on this very scan can always be converted, as it could have been written so.
    to_check = {
        side: gland
        for side, gland in glands.items()
        if to_learn_from or not (gland.is_own_result and gland.is_as_written and not resampled)
    }
    _check(to_check, scan, path, to_learn_from)
    for side, gland in glands.items():
        if gland.filled_slices:
            notes.append(f"the {side.word} gland skips slices; {gland.filled_slices} were filled from the nearest")
        if strays := without_strays(side, gland.mask)[1]:
            notes.append(f"there are {strays}")
    for note in notes:
        notify(note)
    return glands


def _check(glands: Mapping[Side, Gland], scan: Scan, path: Path, to_learn_from: bool) -> None:
    try:
        regions = rough_regions(scan.volume, shipped_template()) if glands else {}
        faults = [anatomy_fault(side, gland.mask, scan, regions) for side, gland in glands.items()]
    except NoHead:  # which is just when a clinician draws by hand
        if to_learn_from:
            raise
        regions, faults = {}, [side_fault(side, gland.mask, scan) for side, gland in glands.items()]
    if to_learn_from:
        faults += [size_fault(side, gland.mask) or alignment_fault(side, regions) for side, gland in glands.items()]
    if found := "; ".join(filter(None, faults)):
        raise ParotidSegError(f"{path}: {found}; correct the labels, or give the scan that they belong to")
    for side, gland in glands.items():
        if not gland.reviewed and (small := size_fault(side, gland.mask)):
            raise Unreviewed(f"{path}: {small}; pass --reviewed if a clinician has drawn it so")
        if not gland.reviewed and not regions:
            raise Unreviewed(f"{path}: no head was found to check the glands by; pass --reviewed if they are right")
