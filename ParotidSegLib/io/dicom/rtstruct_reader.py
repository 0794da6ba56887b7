"""Reading an RT Structure Set."""

from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from ...errors import ParotidSegError
from ...privacy import quoted
from ...volume import Volume
from ..scan import Scan
from ..structures.structure import NotWhole, Structure
from .file import numbers, parsing, read_whole, text
from .marks import declared_origin, is_approved, item_mark, roi_side
from .planes import plane_height, stack, window
from .polygons import rasterise

_XOR = "CLOSEDPLANAR_XOR"


def read_structure_set(path: Path, scan: Scan) -> list[Structure]:
    with parsing(path):
        dataset = read_whole(path)
        structures = []
        for roi in dataset.get("StructureSetROISequence") or []:
            structures.append(
                Structure(
                    str(roi.get("ROIName") or "").strip(),
                    roi_side(dataset, roi),
                    path,
                    partial(_mask, dataset, roi, path, scan),
                    mark=item_mark(dataset, roi),
                    declared=declared_origin(roi),
                    approved=is_approved(dataset),
                    by_planes=True,
                )
            )
    return structures


def _mask(dataset: Dataset, roi: Dataset, path: Path, scan: Scan) -> Volume:
    planes: dict[float, list[np.ndarray]] = {}
    xor, grid = False, scan.volume.grid
    with parsing(path):
        frames = {text(roi, "ReferencedFrameOfReferenceUID"), scan.series.frame_uid if scan.series else ""} - {""}
        if len(frames) > 1:
            raise ParotidSegError(
                f"the glands in {path} and the CT have different frames of reference "
                f"({', '.join(map(quoted, sorted(frames)))}); export the structures with the CT that they were drawn on"
            )
        for contour in _contours(dataset, roi, path):
            if len(points_lps := _polygon(contour, path)):
                indices = grid.indices(points_lps)
                planes.setdefault(plane_height(indices, planes, path), []).append(indices.round(4))
                xor |= text(contour, "ContourGeometricType") == _XOR
    every_point = np.concatenate(
        [polygon for polygons in planes.values() for polygon in polygons] or [np.zeros((1, 3))]
    )
    corner_yx, shape = window(every_point, grid)
    filled = {
        height: rasterise([(polygon[:, 1:] - corner_yx)[:, ::-1] for polygon in polygons], shape, xor=xor)
        for height, polygons in planes.items()
    }
    return stack(filled, corner_yx, scan)


def _contours(dataset: Dataset, roi: Dataset, path: Path) -> list[Dataset]:
    """Those of an ROI. Only its number ties them to it."""
    number = int(roi.ROINumber)
    sharing = [quoted(other.get("ROIName")) for other in dataset.StructureSetROISequence if other.ROINumber == number]
    drawings = [
        item.ContourSequence
        for item in dataset.get("ROIContourSequence") or []
        if item.get("ReferencedROINumber") == number and item.get("ContourSequence")
    ]
    if len(sharing) > 1 or len(drawings) > 1:
        sharers = " and ".join(sharing) if len(sharing) > 1 else f"{len(drawings)} sets of contours"
        raise NotWhole(f"in {path.name}, {sharers} share the ROI number {number}; export the structures again")
    return list(drawings[0]) if drawings else []


def _polygon(contour: Dataset, path: Path) -> np.ndarray:
    """The points of a closed contour, or none for a point or a line."""
    kind, points_lps = text(contour, "ContourGeometricType"), numbers(contour, "ContourData").reshape(-1, 3)
    if (numbers(contour, "NumberOfContourPoints") > len(points_lps) + 1).any():  # Some count the first point twice.
        raise NotWhole(f"a contour in {path.name} has fewer points than it states; export the structures again")
    if len(points_lps) < 3:
        return points_lps[:0]
    if kind not in ("CLOSED_PLANAR", _XOR):
        raise NotWhole(
            f"{path.name} has contours of the type {kind or '(none)'}, which is not read; export them as CLOSED_PLANAR"
        )
    return points_lps
