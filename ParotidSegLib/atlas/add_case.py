"""Adding a contoured scan to an atlas."""

import hashlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import ParotidSegError
from ..files import atomic
from ..io.grid import blank_like, to_lps, writable
from ..io.hounsfield import AIR_HU, MAX_HU
from ..io.images.image_file import write_image
from ..io.labels import write_labels
from ..io.scan import Scan, read_scan
from ..io.structures.names_file import LEAVE_OUT, NAMES_FILE, read_text
from ..sides import Side
from .folder import AtlasCase, list_cases

_MARKER = "added-by-parotidseg.txt"
"""Holds the fingerprint of the case's CT."""


def add_case(atlas_folder: Path, scan: Scan, labels: sitk.Image, *, replace: bool = False) -> Path:
    """Store the voxels and the labels, and nothing of the header, in a new sub-folder, which is returned.

    A CT that the atlas holds already is refused. With `replace`, a case that this function made is rewritten.
    """
    atlas_folder = Path(atlas_folder)
    sides = _checked_sides(labels, scan)
    fingerprint = _fingerprint(scan.image)
    cases = list_cases(atlas_folder, {}) if atlas_folder.is_dir() else []
    if any(case.path == atlas_folder for case in cases) and len(cases) == 1:
        raise ParotidSegError(f"{atlas_folder} is one case, not an atlas; choose the folder that holds the cases")
    earlier = next((case for case in cases if _holds(case, scan, fingerprint)), None)
    if earlier and not (earlier.path / _MARKER).is_file():
        raise ParotidSegError(f"the atlas has this CT already, as {earlier.path}; remove that case first")
    if earlier and not replace:
        raise ParotidSegError(
            f"the atlas has this CT already, as {earlier.path}; replace that case (--overwrite), or leave it"
        )

    def write(folder: Path) -> None:
        image = blank_like(scan.image, sitk.sitkInt16)
        writable(image)[...] = sitk.GetArrayViewFromImage(scan.image)
        write_labels(folder / "labels.seg.nrrd", labels, scan)
        write_image(folder / "img.nrrd", image)
        # The case's own names keep it readable in an atlas whose structures are named outright.
        names = "".join(f"{side.word} = {side.structure_name if side in sides else LEAVE_OUT}\n" for side in Side)
        (folder / NAMES_FILE).write_text(names, encoding="utf-8")
        (folder / _MARKER).write_text(fingerprint + "\n", encoding="utf-8")

    target = earlier.path if earlier else atlas_folder / f"case-{fingerprint[:10]}"
    with atomic(target / _MARKER if earlier else target) as partial:
        if earlier:  # Everything is written before any earlier file is replaced.
            write(partial.parent)
            for path in set(partial.parent.iterdir()) - {partial}:
                path.replace(target / path.name)
        else:
            write(partial)
    return target


def _checked_sides(labels: sitk.Image, scan: Scan) -> list[Side]:
    voxels = sitk.GetArrayViewFromImage(labels)
    glands = {side: indices for side in Side if len(indices := np.argwhere(voxels == side.value))}
    if not glands:
        raise ParotidSegError("both glands are empty; contour at least one before adding the case")
    for side, indices in glands.items():
        if any(gap.crosses(to_lps(labels, indices[:, ::-1])) for gap in scan.gaps):
            raise ParotidSegError(f"slices are missing at the {side.word} gland; export the whole CT before adding it")
    return list(glands)


def _fingerprint(image: sitk.Image) -> str:
    """A digest of the histogram, which is the same in every format and axis order."""
    counts = np.zeros(MAX_HU - AIR_HU + 1, "<i8")
    for plane in sitk.GetArrayViewFromImage(image):
        counts += np.bincount(plane.ravel().clip(AIR_HU, MAX_HU) - AIR_HU, minlength=len(counts))
    return hashlib.sha256(counts.tobytes()).hexdigest()


def _holds(case: AtlasCase, scan: Scan, fingerprint: str) -> bool:
    if (case.path / _MARKER).is_file():
        return read_text(case.path / _MARKER).strip() == fingerprint
    try:
        other = read_scan(case.path).image
    except ParotidSegError:
        return False  # Training leaves it out too.
    return sorted(other.GetSize()) == sorted(scan.image.GetSize()) and _fingerprint(other) == fingerprint
