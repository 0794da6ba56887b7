"""Writing and reading a result: 0 for background, 1 for the left gland and 2 for the right."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import ParotidSegError
from ..files import atomic
from ..sides import Side
from ..volume import bounding_box
from .grid import blank_like, same_grid, writable
from .images.image_file import WRITABLE_EXTENSIONS, write_image
from .listing import SEGMENTATION, image_extension
from .scan import Scan, dicom_headers
from .structures.choice import choose_glands, inventory
from .structures.mask_files import named_structures, numbered_structures
from .structures.seg_nrrd import describe_segments

__all__ = ["can_write_dicom_seg", "check_format", "read_labels", "structure_names", "write_image", "write_labels"]


def check_format(path: Path, scan: Scan | None = None, *, dicom_seg: bool = False) -> None:
    """Refuse an output that cannot be written, before the work is done."""
    if not _is_dicom(path):
        if image_extension(path) not in WRITABLE_EXTENSIONS:
            raise ParotidSegError(f"{path} has an unknown extension; use {', '.join(WRITABLE_EXTENSIONS)} or .dcm")
        if dicom_seg:
            raise ParotidSegError(f"{path} cannot hold a DICOM SEG; use the extension .dcm")
        return
    if dicom_seg and not can_write_dicom_seg():
        raise ParotidSegError(
            f"writing {path} as DICOM SEG needs highdicom 0.23 or later, and with it pydicom 3 (in Slicer, 5.12 or "
            'later); run pip install "parotidseg[seg]", or write an RTSTRUCT'
        )
    if scan is not None:
        if scan.series is None:
            raise ParotidSegError(
                f"cannot write {path}: a DICOM result refers to the CT's slices, and this scan is not DICOM; "
                "give the DICOM series, or write .seg.nrrd"
            )
        from .dicom.identity import check_referable

        check_referable(scan.series)


def can_write_dicom_seg() -> bool:
    """highdicom 0.22, the last for pydicom 2, fails with NumPy 2."""
    from importlib.metadata import version

    return find_spec("highdicom") is not None and not version("pydicom").startswith("2.")


def structure_names(names: Mapping[Side, str] | None = None) -> dict[Side, str]:
    """The output's names: TG-263's unless given. They must fit DICOM's ROI Name, whatever the format."""
    chosen = {side: (names or {}).get(side, side.structure_name).strip() for side in Side}
    for name in chosen.values():
        if not name.isprintable() or "\\" in name or not 0 < len(name.encode()) <= 64:
            raise ParotidSegError(f"{name!r} cannot name a structure; use 1 to 64 bytes of text without a backslash")
    if chosen[Side.LEFT].casefold() == chosen[Side.RIGHT].casefold():
        raise ParotidSegError(f"both glands are named {chosen[Side.LEFT]!r}; give each its own name")
    return chosen


def write_labels(
    path: Path, labels: sitk.Image, scan: Scan, *, dicom_seg: bool = False, names: Mapping[Side, str] | None = None
) -> None:
    """Write labels that lie on the scan's grid, in the format of the extension, whole or not at all."""
    path = Path(path)
    check_format(path, scan, dicom_seg=dicom_seg)
    voxels = sitk.GetArrayViewFromImage(labels)
    if voxels.dtype != np.uint8 or not same_grid(labels, scan.image) or (highest := voxels.max()) > max(Side):
        raise ValueError("labels must be uint8 with the values 0, 1 and 2, on the scan's grid")
    box = bounding_box(voxels) if highest else (slice(0), slice(0), slice(0))
    present = {side: name for side, name in structure_names(names).items() if (voxels[box] == side.value).any()}
    if scan.series is not None and _is_dicom(path):
        if not present:
            raise ParotidSegError(f"cannot write {path}: both glands are empty")
        if dicom_seg:
            from .dicom.seg_writer import write_segmentation as write
        else:
            from .dicom.rtstruct_writer import write_structure_set as write
        with atomic(path) as partial:
            write(partial, labels, scan, scan.series, present)
        return
    bare = blank_like(scan.image)  # Without the caller's metadata.
    writable(bare)[box] = voxels[box]
    if image_extension(path) == SEGMENTATION:
        describe_segments(bare, present)
    write_image(path, bare)


def read_labels(path: Path, scan: Scan, *, names: Mapping[Side, str] | None = None) -> sitk.Image:
    """Read a label map, segmentation, RTSTRUCT or SEG onto the scan's grid, by position in the patient."""
    path = Path(path)
    if image_extension(path):
        structures = named_structures(path, scan.image)
        if structures[0].whole_file and not structures[0].side:
            structures = numbered_structures(path, scan.image)
    else:
        from .dicom.structures import dicom_structures

        structures = dicom_structures(dicom_headers([path]), scan)
    glands = choose_glands(structures, names or {})
    if glands.unresolved or not glands.masks:
        faults = glands.unresolved or glands.empty or [f"no parotid gland found; {inventory(structures)}"]
        raise ParotidSegError(f"{path}: {'; '.join(faults)}")
    labels = blank_like(scan.image)
    for side, mask in glands.masks.items():
        writable(labels)[sitk.GetArrayViewFromImage(mask).view(bool)] = side.value
    return labels


def _is_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"
