"""Reading a DICOM Segmentation: binary, fractional or label map."""

from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset
from scipy import ndimage

from ...privacy import quoted
from ...sides import Side
from ...volume import Volume, bounding_box
from ..grid import check_size
from ..scan import Scan
from ..structures.names import coded_side, side_of_codes
from ..structures.structure import NotWhole, Structure
from .file import numbers, parsing, pixel_steps, read_whole, text
from .marks import declared_origin, item_mark
from .planes import plane_height, stack, window

_SURFACE_SEGMENTATION = "1.2.840.10008.5.1.4.1.1.66.5"


def read_segmentation(path: Path, scan: Scan) -> list[Structure]:
    with parsing(path):
        dataset = read_whole(path)
        if text(dataset, "SOPClassUID") == _SURFACE_SEGMENTATION:
            return []
        check_size((dataset.Columns, dataset.Rows, len(dataset.PerFrameFunctionalGroupsSequence)), path)
        structures = []
        for segment in dataset.SegmentSequence:
            name = str(segment.get("SegmentLabel") or "").strip()
            structures.append(
                Structure(
                    name,
                    coded_side(name, _terminology(segment)),
                    path,
                    partial(_mask, dataset, int(segment.SegmentNumber), path, scan),
                    mark=item_mark(dataset, segment),
                    declared=declared_origin(segment),
                    by_planes=True,
                )
            )
    return structures


def _terminology(segment: Dataset) -> Side | None:
    for code in segment.get("SegmentedPropertyTypeCodeSequence") or []:
        for modifier in code.get("SegmentedPropertyTypeModifierCodeSequence") or []:
            return side_of_codes(text(code, "CodeValue"), text(modifier, "CodeValue"))
    return None


def _mask(dataset: Dataset, number: int, path: Path, scan: Scan) -> Volume:
    grid = scan.volume.grid
    with parsing(path):
        _check_whole(dataset, number, path)
        frames = []
        for index, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
            group = partial(_functional_group, dataset, frame)
            is_label_map = dataset.SegmentationType == "LABELMAP"
            if not is_label_map and group("SegmentIdentificationSequence").ReferencedSegmentNumber != number:
                continue
            pixels = _frame_pixels(dataset, index)
            inside = pixels == number if is_label_map else pixels > (dataset.get("MaximumFractionalValue") or 1) / 2
            if inside.any():
                rows, columns = bounding_box(inside, 1)
                position = numbers(group("PlanePositionSequence"), "ImagePositionPatient")
                steps = pixel_steps(group("PlaneOrientationSequence"), group("PixelMeasuresSequence"))
                corners_xy = [(x, y) for y in (rows.start, rows.stop) for x in (columns.start, columns.stop)]
                frames.append((inside[rows, columns], grid.indices(position + corners_xy @ steps.T)))
    corner_yx, shape = window(np.concatenate([corners for _, corners in frames] or [np.zeros((1, 3))]), grid)
    planes: dict[float, np.ndarray] = {}
    for inside, corners in frames:
        height = plane_height(corners, planes, path)
        planes[height] = planes.get(height, False) | _resampled(inside, corners[:, 1:] - corner_yx, shape)
    return stack(planes, corner_yx, scan)


def _check_whole(dataset: Dataset, number: int, path: Path) -> None:
    sharing = [quoted(segment.SegmentLabel) for segment in dataset.SegmentSequence if segment.SegmentNumber == number]
    if len(sharing) > 1:
        fault = f"{' and '.join(sharing)} share the segment number {number}"
    elif dataset.SegmentationType not in ("BINARY", "FRACTIONAL", "LABELMAP"):
        fault = f"the segments are of the type {dataset.SegmentationType}, which is not read"
    elif int(dataset.get("NumberOfFrames") or 1) != len(dataset.PerFrameFunctionalGroupsSequence):
        fault = "the frames and their positions differ in number"
    elif int(dataset.get("InConcatenationTotalNumber") or 2) > 1 and "ConcatenationUID" in dataset:
        fault = "some frames are missing, since it is one of several files"
    else:
        return
    raise NotWhole(f"in {path.name}, {fault}; export the segmentation again")


def _functional_group(dataset: Dataset, frame: Dataset, keyword: str) -> Dataset:
    return (frame.get(keyword) or dataset.SharedFunctionalGroupsSequence[0].get(keyword))[0]


def _frame_pixels(dataset: Dataset, index: int) -> np.ndarray:
    shape, count = (dataset.Rows, dataset.Columns), dataset.Rows * dataset.Columns
    if dataset.BitsAllocated != 1 or dataset["PixelData"].is_undefined_length:
        return dataset.pixel_array.reshape(-1, *shape)[index]
    # Unpacking every frame of a whole-body segmentation would take gigabytes. Frames do not start on whole bytes.
    byte, bit = divmod(index * count, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8)[byte : byte + count // 8 + 2]
    return np.unpackbits(packed, bitorder="little")[bit : bit + count].reshape(shape)


def _resampled(inside: np.ndarray, corners_yx: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A frame on a plane of that shape, given where its first pixel lies and the ends of its first row and column."""
    first, row_end, column_end = corners_yx[:3]
    to_frame = np.linalg.inv(np.column_stack([column_end - first, row_end - first]) / inside.shape)
    plane = ndimage.affine_transform(inside, to_frame, -to_frame @ first, shape, np.float32, 1, "grid-constant")
    return plane >= 0.5
