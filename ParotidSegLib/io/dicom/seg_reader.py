"""Reading a DICOM Segmentation: binary, fractional or label map."""

from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from ...sides import Side
from ..grid import check_size, to_index
from ..scan import Scan
from ..structures.choice import Structure
from ..structures.names import coded_side
from ..structures.seg_nrrd import PAROTID_CODES, SIDE_CODES
from .file import numbers, parsing, pixel_steps, read_whole
from .planes import plane_height, stack


def read_segmentation(path: Path, scan: Scan) -> list[Structure]:
    with parsing(path):
        dataset = read_whole(path)
        check_size((dataset.Columns, dataset.Rows, len(dataset.PerFrameFunctionalGroupsSequence)), path)
        structures = []
        for segment in dataset.SegmentSequence:
            name = str(segment.get("SegmentLabel") or "").strip()
            mask = partial(_mask, dataset, int(segment.SegmentNumber), path, scan)
            structures.append(Structure(name, coded_side(name, _terminology(segment)), path, mask))
    return structures


def _terminology(segment: Dataset) -> Side | None:
    for code in segment.get("SegmentedPropertyTypeCodeSequence") or []:
        if code.get("CodeValue") in PAROTID_CODES:
            for modifier in code.get("SegmentedPropertyTypeModifierCodeSequence") or []:
                return SIDE_CODES.get(modifier.get("CodeValue"))
    return None


def _mask(dataset: Dataset, number: int, path: Path, scan: Scan) -> sitk.Image:
    planes: dict[float, np.ndarray] = {}
    with parsing(path):
        for index, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
            group = partial(_functional_group, dataset, frame)
            is_label_map = dataset.SegmentationType == "LABELMAP"
            if not is_label_map and group("SegmentIdentificationSequence").ReferencedSegmentNumber != number:
                continue
            pixels = _frame_pixels(dataset, index)
            inside = pixels == number if is_label_map else pixels > (dataset.get("MaximumFractionalValue") or 1) / 2
            if not inside.any():
                continue
            position = numbers(group("PlanePositionSequence"), "ImagePositionPatient")
            steps = pixel_steps(group("PlaneOrientationSequence"), group("PixelMeasuresSequence"))
            extent = np.array(inside.shape[::-1])
            corners = to_index(scan.image, np.vstack([position, position + (steps * extent).T]))
            height = plane_height(corners, planes, path)
            plane = _on_grid(inside, corners[0, :2], (corners[1:, :2] - corners[0, :2]).T / extent, scan.image)
            planes[height] = planes.get(height, 0) | plane
    return stack(planes, (0, 0), scan)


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


def _on_grid(inside: np.ndarray, origin_xy: np.ndarray, steps_xy: np.ndarray, reference: sitk.Image) -> np.ndarray:
    """Resample a frame, whose origin and steps are in the reference's pixels, to a whole plane of the reference."""
    frame = sitk.GetImageFromArray(inside.astype(np.float32))
    spacing = np.linalg.norm(steps_xy, axis=0)
    frame.SetOrigin(origin_xy.tolist())
    frame.SetSpacing(spacing.tolist())
    frame.SetDirection((steps_xy / spacing).ravel().tolist())
    plane = sitk.Resample(frame, reference.GetSize()[:2], sitk.Transform(2, sitk.sitkIdentity), sitk.sitkLinear)
    return sitk.GetArrayViewFromImage(plane) >= 0.5
