"""Adding a contoured scan to an atlas."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from ..errors import CaseExists, ParotidSegError
from ..files import atomic, atomic_files
from ..io.digests import scan_digest
from ..io.images.image_file import write_image
from ..io.labels import labels_of, write_labels
from ..io.outputs import keep_if_foreign, kept_note
from ..io.scan import Scan
from ..io.structures.file_marks import ADDED_CASE_FILE
from ..io.structures.gland import Gland
from ..io.structures.names_file import LEAVE_OUT, NAMES_FILE, read_text
from ..sides import Side
from .folder import AtlasCase, list_folder
from .reading import read_case_scan

_LABELS = "labels.seg.nrrd"


def add_case(
    atlas_folder: Path,
    scan: Scan,
    glands: Mapping[Side, Gland],
    *,
    replace: bool = False,
    notify: Callable[[str], None] = warnings.warn,
) -> Path:
    """Store the voxels and the admitted glands, and nothing of the header, in a sub-folder, which is returned.

    A CT that the atlas holds already is refused. With `replace`, a case that this function made is rewritten.
    """
    digest = scan_digest(scan)
    cases = list_folder(atlas_folder, {}).cases if atlas_folder.is_dir() else []
    if any(case.path == atlas_folder for case in cases) and len(cases) == 1:
        raise ParotidSegError(f"{atlas_folder} is one case, not an atlas; choose the folder that holds the cases")
    earlier = next((case.path for case in cases if _holds(case, digest)), None)
    if earlier and not (earlier / ADDED_CASE_FILE).is_file():
        raise ParotidSegError(f"the atlas has this CT already, as {earlier}; remove that case first")
    if earlier and not replace:
        raise CaseExists(f"the atlas has this CT already, as {earlier}; replace that case (--overwrite), or leave it")
    if earlier and (kept := keep_if_foreign(earlier / _LABELS, scan)):
        notify(kept_note(kept))
    target = earlier or atlas_folder / f"case-{digest[:10]}"
    with atomic_files(target) if earlier else atomic(target) as folder:
        write_labels(folder / _LABELS, labels_of(glands, scan), scan)
        write_image(folder / "img.nrrd", scan.volume)
        # The case's own names keep it readable in an atlas whose structures are named outright.
        names = "".join(f"{side.word} = {side.structure_name if side in glands else LEAVE_OUT}\n" for side in Side)
        (folder / NAMES_FILE).write_text(names, encoding="utf-8")
        (folder / ADDED_CASE_FILE).write_text(digest + "\n", encoding="utf-8")
    return target


def _holds(case: AtlasCase, digest: str) -> bool:
    """An added case states its scan's digest, which saves reading it. Those of 0.1.0 state a longer one, of no use."""
    if (case.path / ADDED_CASE_FILE).is_file():
        stated = read_text(case.path / ADDED_CASE_FILE).strip()
        if len(stated) == len(digest):
            return stated == digest
    try:
        return scan_digest(read_case_scan(case)[0]) == digest
    except ParotidSegError:
        return False  # Training leaves it out too.
