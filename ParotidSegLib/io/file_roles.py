"""Telling scans from the masks and label maps beside them. A name raises the question, and the voxels answer it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..errors import ParotidSegError
from .hounsfield import NotCT, thin
from .images.image_file import read_volume, stored_type
from .listing import SEGMENTATION, image_extension, stem
from .structures.names import folded, match_side, mentions_gland, words

_LABEL_WORDS = {"label", "labels", "labelmap", "seg", "segmentation", "segmentations", "gt", "parotidseg"}
_MASK_WORDS = _LABEL_WORDS | {"mask", "masks", "structure", "structures", "contours", "oar", "roi", "rois"}
_DOSE_WORDS = {"dose", "doses", "rtdose"}
_NUMBER = re.compile(r"(?i)\d++(?![\d.]* ?[cm]?gy)")
_SCAN_WORDS = {"ct", "img", "image"}
_OTHER_IMAGE_WORDS = _DOSE_WORDS | {"mr", "mri", "pet"}
_MOST_LARGE_LABELS = 32
"""An image with more values than this, and some over 255, may be a CT that is stored with an offset."""
_Owner = TypeVar("_Owner")


def is_label_name(name: str) -> bool:
    """Whether a name says "label map" and nothing else, as `Brainstem_label` does not."""
    return bool(parts := words(name)) and _LABEL_WORDS.issuperset(parts)


def is_other_modality(name: str) -> bool:
    return not _OTHER_IMAGE_WORDS.isdisjoint(words(name))


def is_named_dose(path: Path, case: Path | None = None) -> bool:
    """Whether an image's name, or its folder inside a case, says "dose", and it is no dose's mask."""
    if not image_extension(path):
        return False
    name = str(path.relative_to(case)).removeprefix(case.name) if case else path.name
    return not (_DOSE_WORDS.isdisjoint(words(name)) or is_no_dose(path, name))


def is_no_dose(image: Path, name: str) -> bool:
    """Whether both a name and the few values say "contours". `dose_gt` may be either."""
    try:
        return suggests_contours(name) and len(np.unique(thin(read_volume(image).array))) <= _MOST_LARGE_LABELS
    except ParotidSegError:
        return False


def is_only_contours(path: Path) -> bool:
    """Whether a name says "contours" and nothing of whose they are. That alone does not show that it is no scan."""
    name = stem(path)
    return image_extension(path) == SEGMENTATION or bool(match_side(name)) or name.lower() in _MASK_WORDS


def suggests_contours(name: str) -> bool:
    return mentions_gland(name) or not _MASK_WORDS.isdisjoint(words(name))


def says_only_contours(name: str) -> bool:
    """As `labels` and `Parotid_L` do. With any other word, as in `week3_labels`, they may be another scan's."""
    others = [word for word in words(name) if word not in _MASK_WORDS | _SCAN_WORDS]
    is_glands = all(mentions_gland(word) or word in ("gland", "glands") for word in others)
    return suggests_contours(name) and (is_glands or bool(match_side(name) or match_side(" ".join(others))))


def holds_labels(image: Path) -> bool | None:
    """Whether an image's values are a mask's or a label map's, and so no CT's. None if it cannot be read."""
    try:
        if stored_type(image).itemsize == 1:
            return True
        values = np.unique(thin(read_volume(image).array))
    except NotCT:  # A picture, or a field of vectors.
        return False
    except ParotidSegError:
        return None
    values = values[~np.isnan(values)]
    return bool((values > -0.5).all() and ((values < 256).all() or len(values) <= _MOST_LARGE_LABELS))


def is_contours(path: Path) -> bool:
    """Whether a file is an image that holds contours, by both its name and its values."""
    return bool(image_extension(path) and suggests_contours(path.name) and holds_labels(path))


def prefixes(scan: Path) -> list[str]:
    """What the names of a scan's companions may start with: for `p1_CT.nrrd`, `p1_CT` and `p1`."""
    return [stem(scan), re.sub(r"(?i)([-_. ](ct|img|image|0000))+$", "", stem(scan))]


def after_prefix(path: Path, starts: Sequence[str]) -> str | None:
    """The rest of a file's name after the first of `starts` whose whole words it starts with."""
    rests = _splits(path)
    return next((rests[folded(start)] for start in starts if folded(start) in rests), None)


def side_by_side(images: Sequence[Path]) -> dict[Path, list[Path]]:
    """Group the images of one folder: each possible scan, with the contour files that are named after it."""
    groups: dict[Path, list[Path]] = {path: [] for path in sorted(images) if not is_contours(path)}
    scans_by_prefix = defaultdict(list)
    for scan in groups:
        for prefix in {folded(prefix) for prefix in prefixes(scan)}:
            scans_by_prefix[prefix].append(scan)
    for path in sorted(set(images) - groups.keys()):
        prefix, rest = next((split for split in _splits(path).items() if split[0] in scans_by_prefix), ("", "?"))
        # A number after the scan's name makes it another scan's: p_2_labels is not of p.
        if (not rest and image_extension(path) == SEGMENTATION) or (suggests_contours(rest) and not rest[0].isdigit()):
            for scan in scans_by_prefix[prefix]:
                groups[scan].append(path)
    return groups


def doses_beside(images: Sequence[Path]) -> dict[Path, list[Path]]:
    """Of the images of one folder, the doses by the scan that they are named after: `p1_dose_boost` is of `p1`."""
    starts = {folded(prefix) for path in images for prefix in prefixes(path)}

    def is_dose(path: Path) -> bool:
        rests = (rest for start, rest in _splits(path).items() if start in starts and _DOSE_WORDS & {*words(rest)})
        return any(not is_no_dose(path, rest) for rest in rests) and not _has_air(path)

    if not (doses := list(filter(is_dose, images))):
        return {}
    scans = defaultdict(set)
    for path in set(images).difference(doses):
        for prefix in [] if is_contours(path) else prefixes(path):
            scans[folded(prefix)].add(path)
    return doses_by_owner(doses, scans)


def doses_by_owner(doses: Iterable[Path], owners: Mapping[str, Collection[_Owner]]) -> dict[_Owner, list[Path]]:
    """Each goes to the longest of the folded names that it starts with, unless that has several owners.

    `p1_2` may be another scan's, or a boost. It goes to `p1` only beside a surer one, and so is never measured alone.
    """
    found, sure = defaultdict(list), set()
    for path in doses:
        start, rest = next((split for split in _splits(path).items() if split[0] in owners), ("", ""))
        if len(owners.get(start, ())) == 1:
            (owner,) = owners[start]
            found[owner].append(path)
            if not _NUMBER.match(rest):
                sure.add(owner)
    return {owner: paths for owner, paths in found.items() if owner in sure}


def _has_air(image: Path) -> bool:
    try:
        return bool((thin(read_volume(image).array) < -0.5).any())
    except ParotidSegError:
        return False  # It is then a dose that cannot be read, so no other passes for the total.


def _splits(path: Path) -> dict[str, str]:
    """Each run of whole words that a file's name starts with, folded and the longest first, and what follows it."""
    name = unicodedata.normalize("NFC", stem(path))
    ends = [index for index, letter in enumerate(name + " ") if not letter.isalnum()]
    return {folded(name[:end]): name[end + 1 :] for end in reversed(ends)}
