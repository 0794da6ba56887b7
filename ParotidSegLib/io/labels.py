"""Writing and reading a result: 0 for background, 1 for the left gland and 2 for the right."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import ParotidSegError, UsageError
from ..files import atomic
from ..sides import Side
from ..volume import Grid, Volume, bounding_box
from .digests import contour_digest, scan_digest
from .images.image_file import WRITABLE_EXTENSIONS, write_image
from .listing import SEGMENTATION, image_extension
from .outputs import keep_if_foreign
from .provenance import GlandMark, Mark, Origin
from .scan import Scan
from .structures.gland import Gland, mark_now, read_gland
from .structures.label_file import file_structures, read_glands
from .structures.names import match_side, resembles
from .structures.seg_nrrd import segment_fields

if TYPE_CHECKING:
    import SimpleITK as sitk

    from .dicom.existing_set import ExistingSet
    from .dicom.series import DicomSeries

__all__ = ["can_write_dicom_seg", "check_format", "read_labels", "structure_names", "write_image", "write_labels"]

_DicomWriter = Callable[[Path, Volume, Scan, "DicomSeries", Mapping[Side, str], Mark], None]
_handed_out: WeakKeyDictionary[Volume, list[Mark]] = WeakKeyDictionary()
"""The marks of the label images that were made for each scan. SimpleITK drops metadata when it copies an image."""


@dataclass(frozen=True, eq=False)
class LabelMap:
    """Labels on their way to a file. A DICOM file needs no SimpleITK, which is slow to import and copies the voxels."""

    volume: Volume
    mark: Mark | None

    @classmethod
    def of_image(cls, image: "sitk.Image") -> "LabelMap":
        """A view, valid as long as the image is."""
        import SimpleITK as sitk

        mark = Mark.of_fields({key: image.GetMetaData(key) for key in image.GetMetaDataKeys()})
        return cls(Volume(sitk.GetArrayViewFromImage(image), Grid.of_image(image)), mark)

    def to_image(self) -> "sitk.Image":
        """The mark rides in its metadata."""
        image = self.volume.to_image()
        for key, text in (self.mark.fields if self.mark else {}).items():
            image.SetMetaData(key, text)
        return image


def check_format(path: Path, scan: Scan | None = None, *, dicom_seg: bool = False, add_to: Path | None = None) -> None:
    """Refuse an output that cannot be written, before the work is done."""
    if add_to is not None and (dicom_seg or not _is_dicom(path)):
        raise UsageError(f"adding to a structure set gives an RTSTRUCT; write {path.name} as .dcm, and not as a SEG")
    if not _is_dicom(path):
        if image_extension(path) not in WRITABLE_EXTENSIONS:
            raise ParotidSegError(f"{path} has an unknown extension; use {', '.join(WRITABLE_EXTENSIONS)} or .dcm")
        if dicom_seg:
            raise ParotidSegError(f"{path} cannot hold a DICOM SEG; use the extension .dcm")
        return
    if dicom_seg and not can_write_dicom_seg():
        raise ParotidSegError(
            f"writing {path} as DICOM SEG needs highdicom 0.23 or later, and with it pydicom 3 (in Slicer, 5.12 or "
            'later); run pip install ".[seg]" in your checkout of ParotidSeg, or write an RTSTRUCT'
        )
    if scan is not None:
        if scan.series is None:
            raise ParotidSegError(
                f"cannot write {path}: a DICOM result refers to the CT's slices, and this scan is not DICOM; "
                "give the DICOM series, or write .seg.nrrd"
            )
        from .dicom.identity import check_referable

        check_referable(scan.series)
        if add_to is not None:
            _existing_set(add_to).check_belongs(scan.series)


def can_write_dicom_seg() -> bool:
    """highdicom 0.22, the last for pydicom 2, fails with NumPy 2."""
    from importlib.metadata import version

    return find_spec("highdicom") is not None and not version("pydicom").startswith("2.")


def structure_names(names: Mapping[Side, str] | None = None, *, add_to: Path | None = None) -> dict[Side, str]:
    """The output's names: TG-263's unless given, and distinct from those in the set `add_to`.

    They must fit DICOM's ROI Name, whatever the format.
    """
    chosen = {side: (names or {}).get(side, side.structure_name).strip() for side in Side}
    for side, name in chosen.items():
        if not name.isprintable() or "\\" in name or not 0 < len(name.encode()) <= 64:
            raise ParotidSegError(f"{name!r} cannot name a structure; use 1 to 64 bytes of text without a backslash")
        if match_side(name) is side.other or (resembles(name, side.other) and not resembles(name, side)):
            raise ParotidSegError(f"the name {name!r} says {side.other.word}, so it cannot be the {side.word} gland's")
    if chosen[Side.LEFT].casefold() == chosen[Side.RIGHT].casefold():
        raise ParotidSegError(f"both glands are named {chosen[Side.LEFT]!r}; give each its own name")
    return chosen if add_to is None else _existing_set(add_to).free_names(chosen)


def label_map(masks: Mapping[Side, Volume], scan: Scan, mark: Mark) -> LabelMap:
    """From upright masks that are parts of the scan."""
    labels = scan.volume.holding(np.zeros(scan.volume.grid.shape, np.uint8))
    canvas = labels.upright()
    for side, mask in masks.items():
        corner = np.rint(canvas.grid.indices(mask.grid.index_to_world[:3, 3])).astype(int)
        canvas.array[*map(slice, corner, corner + mask.grid.shape)][mask.array > 0] = side
    _handed_out.setdefault(scan.volume, []).append(mark)
    return LabelMap(labels, mark)


def labels_of(glands: Mapping[Side, Gland], scan: Scan) -> LabelMap:
    """The label map of glands that were read, marked with who drew them."""
    marks = []
    for side, gland in glands.items():
        reasons = gland.mark.glands[side].reasons if side in gland.mark.glands else ""
        now = GlandMark(gland.origin, contour_digest(gland.mask, scan.volume.grid), gland.reviewed, reasons)
        marks.append(Mark(gland.mark.model, "", {side: now}))
    mark = replace(Mark.joined(marks), scan=scan_digest(scan))
    return label_map({side: gland.mask for side, gland in glands.items()}, scan, mark)


def read_labels(
    path: Path, scan: Scan, *, names: Mapping[Side, str] | None = None, resampled: bool = False
) -> "sitk.Image":
    """Read a label map, segmentation, RTSTRUCT or SEG onto the scan's grid, by position in the patient.

    What ParotidSeg made for another scan is refused, unless that was this one, `resampled` or cropped.
    """
    choice = read_glands(Path(path), scan, names or {}, resampled=resampled)
    for message in choice.missing.values():
        warnings.warn(message, stacklevel=2)
    return labels_of(choice.glands, scan).to_image()


def write_labels(
    path: Path,
    labels: "sitk.Image | LabelMap",
    scan: Scan,
    *,
    dicom_seg: bool = False,
    names: Mapping[Side, str] | None = None,
    add_to: Path | str | None = None,
) -> Path | None:
    """Write labels that lie on the scan's grid, in the format of the extension, whole or not at all.

    With `add_to`, the file is a copy of that structure set with the glands appended.
    A file that is in the way, and is not an unedited result of this scan, is kept under the name that is returned.
    """
    path, add_to = Path(path), Path(add_to) if isinstance(add_to, str) else add_to
    check_format(path, scan, dicom_seg=dicom_seg, add_to=add_to)
    names, grid = structure_names(names, add_to=add_to), scan.volume.grid
    given = labels if isinstance(labels, LabelMap) else LabelMap.of_image(labels)
    volume = Volume(given.volume.array, grid)
    if volume.array.dtype != np.uint8 or not given.volume.grid.matches(grid) or volume.array.max() > max(Side):
        raise ValueError("labels must be uint8 with the values 0, 1 and 2, on the scan's grid")
    mark = _mark(volume, given.mark, scan)
    present = {side: names[side] for side in mark.glands}
    if _is_dicom(path) and not present:
        raise ParotidSegError(f"cannot write {path}: both glands are empty")
    kept = keep_if_foreign(path, scan, add_to)
    if _is_dicom(path):
        with atomic(path) as unfinished:
            _write_dicom(unfinished, volume, scan, present, mark, _dicom_writer(dicom_seg, add_to))
    else:
        fields = segment_fields(grid, present, mark) if image_extension(path) == SEGMENTATION else {}
        write_image(path, volume, fields | mark.fields)
    return kept


def _mark(labels: Volume, earlier: Mark | None, scan: Scan) -> Mark:
    """The mark of the glands as they are now. One that no mark speaks of was drawn by hand, for all that is known."""
    filled = labels[bounding_box(labels.array)] if labels.array.any() else labels[:1, :1, :1]
    masks = {side: filled.holding(filled.array == side.value) for side in Side}
    digests = {side: contour_digest(mask, labels.grid) for side, mask in masks.items() if mask.array.any()}
    alike = (
        mark
        for mark in reversed(_handed_out.get(scan.volume, []))
        if any(gland.digest == digests.get(side) for side, gland in mark.glands.items())
    )
    earlier = earlier or next(alike, Mark("", ""))
    glands = {side: mark_now(earlier.glands.get(side, GlandMark(Origin.MANUAL, "")), digests[side]) for side in digests}
    return Mark(earlier.model, earlier.scan or scan_digest(scan), glands)


def _existing_set(path: Path) -> "ExistingSet":
    from .dicom.existing_set import ExistingSet

    return ExistingSet(path)


def _dicom_writer(dicom_seg: bool, add_to: Path | None) -> _DicomWriter:
    if add_to is not None:
        from .dicom.rtstruct_copy import write_copy

        return partial(write_copy, _existing_set(add_to))
    if dicom_seg:
        from .dicom.seg_writer import write_segmentation

        return write_segmentation
    from .dicom.rtstruct_writer import write_structure_set

    return write_structure_set


def _write_dicom(
    path: Path, labels: Volume, scan: Scan, names: Mapping[Side, str], mark: Mark, write: _DicomWriter
) -> None:
    from .dicom.planes import is_resampled

    assert scan.series
    write(path, labels, scan, scan.series, names, mark)
    if is_resampled(scan):  # The original slices cannot hold the very voxels, so the mark is of what they do hold.
        glands = dict(mark.glands)
        for side, structure in zip(names, file_structures(path, scan)[-len(names) :], strict=True):
            if stored := read_gland(structure, side, labels.grid):
                glands[side] = replace(glands[side], digest=contour_digest(stored.mask, labels.grid))
        write(path, labels, scan, scan.series, names, replace(mark, glands=glands))


def _is_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"
