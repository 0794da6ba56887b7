"""A CT series: its slices in order, and the contours that refer to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import ParotidSegError
from ..alternation import several_passes
from ..grid import check_size, is_orthogonal
from ..hounsfield import NotCT
from .file import DicomFile, parsing, pixel_steps, position_lps, text
from .frames import slices_of
from .passes import check_one_pass
from .pixels import PixelReader, check_pixels

_SAME_POSITION_MM = 0.02
_STRAY_IMAGES = 2
"""A series may carry this many pictures of another shape, such as a reference image or a dose report."""


@dataclass(frozen=True, eq=False, repr=False)
class DicomSeries:
    """CT slices of one shape, in order along their normal."""

    slices: tuple[DicomFile, ...]
    """A multi-frame file is here once for each frame."""
    positions_lps: np.ndarray
    """The centre of each slice's first pixel."""
    pixel_steps_lps: np.ndarray
    shape: tuple[int, int]
    """Rows and columns."""
    files: tuple[Path, ...]
    """With those of the duplicates that were left out."""
    strays: int
    """How many images were left out for their other shape, or for differing from the slice at their position."""

    @property
    def uid(self) -> str:
        return self.slices[0].series_uid

    @property
    def frame_uid(self) -> str:
        return text(self.slices[0].header, "FrameOfReferenceUID")

    @property
    def normal_lps(self) -> np.ndarray:
        return _normal(self.pixel_steps_lps)


def references(file: DicomFile) -> tuple[set[str], set[str]]:
    """The UIDs of the series and of the frames of reference that a structure set or segmentation was drawn on."""
    with parsing(file.path):
        frames = list(file.header.get("ReferencedFrameOfReferenceSequence") or [])
        studies = [study for frame in frames for study in frame.get("RTReferencedStudySequence") or []]
        series = [item for study in studies for item in study.get("RTReferencedSeriesSequence") or []]
        series = series or list(file.header.get("ReferencedSeriesSequence") or [])
        series_uids = {text(item, "SeriesInstanceUID") for item in series}
        frame_uids = {text(item, "FrameOfReferenceUID") for item in frames or [file.header]}
    return series_uids - {""}, frame_uids - {""}


def drawn_on(file: DicomFile, image: DicomFile) -> bool:
    series_uids, frame_uids = references(file)
    if series_uids:
        return image.series_uid in series_uids
    return not frame_uids or text(image.header, "FrameOfReferenceUID") in frame_uids


def contour_files(files: Sequence[DicomFile]) -> list[DicomFile]:
    return [file for file in files if file.modality in ("RTSTRUCT", "SEG")]


def stack(files: Sequence[DicomFile], source: Path) -> DicomSeries:
    """Put the files of one series in order, or refuse them if they are not one pass."""
    images = [image for file in files for image in slices_of(file) if image.is_ct_slice]
    slices, steps, shape = _same_shape(images, source)
    check_size((*shape[::-1], len(slices)), source)
    if not is_orthogonal(steps):
        raise ParotidSegError(f"the rows and columns of {source} are sheared; export the CT again")
    positions = np.empty((len(slices), 3))
    for position, file in zip(positions, slices, strict=True):
        with parsing(file.path):
            position[:] = position_lps(file.header)
    for file in {file.path: file for file in slices}.values():
        with parsing(file.path):
            check_pixels(file, shape)
    heights_mm = positions @ _normal(steps)
    kept: list[int] = []
    conflicts, read = 0, PixelReader(shape)
    for index in np.argsort(heights_mm, kind="stable"):
        if not kept or heights_mm[index] - heights_mm[kept[-1]] > _SAME_POSITION_MM:
            kept.append(index)
        elif not np.array_equal(read(slices[index]), read(slices[kept[-1]])):
            conflicts += 1
    if conflicts > 1:  # One is where two ranges of a scan meet.
        raise several_passes(source, f"it has different images at {conflicts} of the same positions")
    if len(kept) < 2:
        raise NotCT(f"{source} is not a CT volume: it has a single slice; give the whole series")
    ordered = tuple(slices[index] for index in kept)
    check_one_pass(ordered, source)
    strays = len(images) - len(slices) + conflicts
    return DicomSeries(ordered, positions[kept], steps, shape, tuple(file.path for file in files), strays)


def _same_shape(files: list[DicomFile], source: Path) -> tuple[list[DicomFile], np.ndarray, tuple[int, int]]:
    """The slices that share their orientation, pixel spacing and matrix, with those."""
    groups: list[tuple[list[DicomFile], np.ndarray, tuple[int, int]]] = []
    known: dict[tuple[str, ...], list[DicomFile]] = {}
    for file in files:
        key = tuple(text(file.header, name) for name in ("ImageOrientationPatient", "PixelSpacing"))
        key += tuple(str(getattr(file.header.get_item(tag), "value", None)) for tag in (0x00280010, 0x00280011))
        if key not in known:
            with parsing(file.path):
                steps, shape = pixel_steps(file.header, file.header), (int(file.header.Rows), int(file.header.Columns))
            alike = [group for group in groups if group[2] == shape and np.allclose(group[1], steps, atol=5e-4)]
            if not alike:
                groups.append(([], steps, shape))
            known[key] = (alike or groups)[-1][0]
        known[key].append(file)
    if not groups:
        raise NotCT(f"{source} is not a CT volume: it holds only scouts; give the planning CT")
    *others, largest = sorted(groups, key=lambda group: len(group[0]))
    if sum(len(group[0]) for group in others) > _STRAY_IMAGES:
        raise ParotidSegError(
            f"the slices of {source} differ in orientation, pixel size or matrix (compare {largest[0][0].path.name} "
            f"with {others[-1][0][0].path.name}); export one reconstruction"
        )
    return largest


def _normal(pixel_steps_lps: np.ndarray) -> np.ndarray:
    normal = np.cross(*pixel_steps_lps.T)
    return normal / np.linalg.norm(normal)
