"""Telling scans from the masks and label maps beside them, by name."""

import re
from collections.abc import Sequence
from pathlib import Path

from .listing import SEGMENTATION, image_extension, stem
from .structures.names import match_side, mentions_gland, words

_LABEL_WORDS = {"label", "labels", "labelmap", "seg", "segmentation", "segmentations", "gt", "parotidseg"}
_MASK_WORDS = _LABEL_WORDS | {"mask", "masks", "structure", "structures", "contours", "oar", "roi", "rois"}
_OTHER_IMAGE_WORDS = {"mr", "mri", "pet", "dose", "rtdose"}


def is_label_name(name: str) -> bool:
    """Whether a name says "label map" and nothing else, as `Brainstem_label` does not."""
    return bool(parts := words(name)) and _LABEL_WORDS.issuperset(parts)


def is_only_contours(path: Path) -> bool:
    """Whether the whole name of a file or folder says that it holds contours."""
    name = stem(path)
    return image_extension(path) == SEGMENTATION or bool(match_side(name)) or name.lower() in _MASK_WORDS


def may_be_contours(name: str) -> bool:
    return mentions_gland(name) or not _MASK_WORDS.isdisjoint(words(name))


def likely_scans(images: Sequence[Path], folder: Path) -> list[Path]:
    """Those of a case's images whose names leave the least doubt that they may be its CT."""

    def doubt(path: Path) -> int:
        name = stem(path).removeprefix(folder.name)
        in_mask_folder = any(is_only_contours(Path(part)) for part in path.relative_to(folder).parts[:-1])
        return 2 * (in_mask_folder or may_be_contours(name)) + (not _OTHER_IMAGE_WORDS.isdisjoint(words(name)))

    doubts = {path: doubt(path) for path in images if not is_only_contours(path)}
    least = min(doubts.values(), default=0)
    return [path for path in doubts if doubts[path] == least]


def prefixes(scan: Path) -> list[str]:
    """What the names of a scan's companions may start with: for `p1_CT.nrrd`, `p1_CT` and `p1`."""
    return [stem(scan), re.sub(r"(?i)([-_. ](ct|img|image|0000))+$", "", stem(scan))]


def after_prefix(path: Path, starts: Sequence[str]) -> str | None:
    """The rest of a file's name after the first of `starts` whose whole words it starts with."""
    name = stem(path)
    for start in starts:
        if name.casefold().startswith(start.casefold()) and not name[len(start) :][:1].isalnum():
            return name[len(start) + 1 :]
    return None


def side_by_side(images: Sequence[Path]) -> dict[Path, list[Path]]:
    """Group the images of one folder: each possible scan, with the contour files that are named after it."""
    starts = {path: prefixes(path) for path in images}
    groups: dict[Path, list[Path]] = {}
    for path in sorted(images, key=lambda path: (image_extension(path) == SEGMENTATION, len(starts[path][-1]))):
        rests = {scan: rest for scan in groups if (rest := after_prefix(path, starts[scan])) is not None}
        rest = min(rests.values(), key=len, default=None)
        # A number after the scan's name makes it another scan's: p_2_labels is not of p.
        if (rest == "" and is_only_contours(path)) or (rest and may_be_contours(rest) and not rest[0].isdigit()):
            for scan in (scan for scan in rests if rests[scan] == rest):
                groups[scan].append(path)
        elif not is_only_contours(path):
            groups[path] = []
    return dict(sorted(groups.items()))
