"""Telling scans from the masks and label maps beside them, by name."""

import re
from collections.abc import Sequence
from pathlib import Path

from .listing import SEGMENTATION, image_extension, stem
from .structure_names import match_side, mentions_gland, words

_LABEL_WORDS = {"label", "labels", "labelmap", "seg", "segmentation", "segmentations", "gt", "parotids", "parotidseg"}
_MASK_WORDS = _LABEL_WORDS | {"mask", "masks", "structure", "structures", "contours", "oar", "roi", "rois"}
_OTHER_IMAGE_WORDS = {"mr", "mri", "pet", "dose", "rtdose"}


def is_label_name(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(words(name))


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


def case_prefix(scan: Path) -> str:
    """What the names of a scan's companions start with: `p1` for `p1.nrrd` and for `p1_IMG_CT.nrrd`."""
    return re.sub(r"(?i)([-_. ](ct|img|image|0000))+$", "", stem(scan))


def after_prefix(path: Path, prefix: str) -> str | None:
    """The rest of a file's name, if it starts with the whole words of `prefix`."""
    name = stem(path)
    rest = name[len(prefix) :]
    return rest[1:] if name.casefold().startswith(prefix.casefold()) and not rest[:1].isalnum() else None


def side_by_side(images: Sequence[Path]) -> dict[Path, list[Path]]:
    """Group the images of one folder: each possible scan, with the contour files that are named after it."""
    prefixes = {path: case_prefix(path) for path in images if not is_only_contours(path)}
    groups: dict[Path, list[Path]] = {}
    for path in sorted(images, key=lambda path: (len(prefixes.get(path, stem(path))), path not in prefixes)):
        rests = {scan: rest for scan in groups if (rest := after_prefix(path, prefixes[scan])) is not None}
        nearest = min(rests.values(), key=len, default="")
        if rests and (path not in prefixes or may_be_contours(nearest)):
            for scan in rests:
                if rests[scan] == nearest:
                    groups[scan].append(path)
        elif path in prefixes:
            groups[path] = []
    return dict(sorted(groups.items()))
