"""The dose of a case's glands, kept in its record until the dose or the labels change."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ..atlas.admission import admit
from ..dose.case import measure_doses
from ..dose.choice import choose_dose
from ..errors import ParotidSegError
from ..io.images.image_file import with_voxel_files
from ..io.listing import SEGMENTATION, image_extension
from ..io.provenance import Origin
from ..io.scan import Scan
from ..io.structures.names_file import LEAVE_OUT
from ..sides import Side
from ..volume import Volume
from .record import Doses, digest_of, digest_of_set
from .source import Case


def dose_key(files: Sequence[Path], labels: Path) -> str:
    """A digest of all that the figures depend on, or "" without a dose. An image's path may give its unit."""
    if not files:
        return ""
    names = sorted(os.fsencode(path) for path in files if image_extension(path))
    parts = [path for path in with_voxel_files(files) if path.exists()]  # Reading reports one that is absent.
    return hashlib.sha256(f"{digest_of_set(parts)} {digest_of([labels])} {names}".encode()).hexdigest()


def doses_of_masks(
    case: Case, scan: Scan, masks: Mapping[Side, Volume], key: str, share: Callable[[str], str], *notes: str
) -> Doses:
    found = measure_doses(partial(choose_dose, case.doses, scan, case.path), masks)
    of_glands = [f"{side.word} gland: {dose.dose_note}" for side, dose in found.glands.items() if dose.dose_note]
    said = [*map(share, found.notes), *(notes if found.glands else ()), *of_glands]
    return Doses(key, {side.word: dose for side, dose in found.glands.items()}, said)


def doses_of_labels(
    case: Case, scan: Scan, labels: Path, names: Mapping[Side, str], key: str, share: Callable[[str], str]
) -> Doses:
    """For a case that was segmented earlier. `names` has those of the glands that the file should hold."""
    has_names = image_extension(labels) in ("", SEGMENTATION)
    wanted = {side: names.get(side, LEAVE_OUT) for side in Side if has_names or side not in names}
    try:
        glands = admit(labels, scan, wanted, notify=lambda _: None, reviewed=True) if names else {}
    except ParotidSegError as error:
        return Doses(key, notes=[share(f"no dose was measured: {error}")])
    notes = [
        f"the {side.word} dose is of the {gland.origin} contour, and its other figures are from before the edit"
        for side, gland in glands.items()
        if gland.origin is not Origin.AUTOMATIC
    ]
    return doses_of_masks(case, scan, {side: gland.mask for side, gland in glands.items()}, key, share, *notes)
