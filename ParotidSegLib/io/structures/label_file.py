"""Reading the glands from one file that a user gives as a scan's labels."""

from collections.abc import Mapping
from pathlib import Path

from ...errors import ParotidSegError
from ...sides import Side
from ..digests import scan_digest
from ..listing import image_extension
from ..scan import Scan, dicom_headers
from .choice import Choice, choose_glands, inventory
from .gland import Gland
from .mask_files import ContourImage
from .names import is_helper, resembles
from .structure import Structure


def file_structures(path: Path, scan: Scan) -> list[Structure]:
    if not image_extension(path):
        from ..dicom.structures import dicom_structures

        return dicom_structures(dicom_headers([path]), scan)
    image = ContourImage(path)
    if image.is_segmentation:
        return image.segments()
    named_as_helper = is_helper(image.own_name) and any(resembles(image.own_name, side) for side in Side)
    if image.side or (named_as_helper and not image.mark):
        return [image.one_mask()]
    return image.numbered_labels()


def read_glands(path: Path, scan: Scan, names: Mapping[Side, str], *, resampled: bool = False) -> Choice:
    """At least one gland, each whole. With `resampled`, they may have been made on another copy of the scan."""
    structures = file_structures(path, scan)
    choice = choose_glands(structures, names, scan.volume.grid)
    faults = choice.unresolved + [gland.fault for gland in choice.glands.values() if gland.fault]
    if not resampled and of_another_scan(choice.glands, scan):
        faults = [
            "ParotidSeg made these labels for another scan; give that one or, if this is a cropped or resampled "
            "copy of it, pass --resampled"
        ]
    if not (faults or choice.glands):
        faults = [f"no parotid gland found; {inventory(structures)}", *choice.missing.values()]
    if faults:
        raise ParotidSegError(f"{path}: {'; '.join(faults)}")
    return choice


def of_another_scan(glands: Mapping[Side, Gland], scan: Scan) -> list[Side]:
    """The glands whose mark names a scan, and not this one."""
    named = {side: gland.mark.scan for side, gland in glands.items() if gland.mark.scan}
    digest = scan_digest(scan) if named else ""
    return [side for side, start in named.items() if not digest.startswith(start)]
