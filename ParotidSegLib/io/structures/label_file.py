"""Reading the glands from one file that a user gives as a scan's labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import ParotidSegError
from ...sides import Side
from ..digests import scan_digest
from ..listing import image_extension
from ..provenance import ID_DIGITS
from ..scan import Scan, dicom_headers
from .choice import Choice, choose_glands, inventory
from .mask_files import ContourImage
from .names import is_helper, resembles
from .structure import Structure


def file_structures(path: Path, scan: Scan) -> list[Structure]:
    if not path.is_file():
        raise ParotidSegError(f"{path} is not a file; check the path, and give the one file that holds the glands")
    if not image_extension(path):
        from ..dicom.series import contour_files
        from ..dicom.structures import dicom_structures

        if not (files := contour_files(dicom_headers([path]))):
            raise ParotidSegError(f"{path} holds no contours; give a label map, a .seg.nrrd, an RTSTRUCT or a SEG")
        return dicom_structures(files, scan)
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
    chosen = [gland.structure for gland in choice.glands.values()]
    foreign_grid = any(gland.has_foreign_grid for gland in choice.glands.values())
    if not resampled and (foreign_grid or is_of_another_scan(chosen or structures, scan)):
        evidence = "their voxel size shows" if foreign_grid else "ParotidSeg's mark says"
        faults = [
            f"these labels were made for another scan, as {evidence}; give that one or, if this is a cropped or "
            "resampled copy of it, pass --resampled"
        ]
    if not (faults or choice.glands):
        faults = [f"no parotid gland found; {inventory(structures)}", *choice.missing.values()]
    if faults:
        raise ParotidSegError(f"{path}: {'; '.join(faults)}")
    return choice


def is_of_another_scan(structures: Sequence[Structure], scan: Scan) -> bool:
    """Whether the mark of any of them names a scan, and not this one."""
    named = {structure.mark.scan for structure in structures if structure.mark and structure.mark.scan}
    return bool(named) and named != {scan_digest(scan)[:ID_DIGITS]}
