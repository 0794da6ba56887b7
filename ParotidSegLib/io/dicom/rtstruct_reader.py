"""Reading an RT Structure Set."""

from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from ...errors import ParotidSegError
from ..grid import blank_like, to_index
from ..scan import Scan
from ..structures.choice import Structure
from ..structures.names import match_side
from .file import numbers, parsing, read_whole, text
from .planes import plane_height, stack
from .polygons import rasterise

_XOR = "CLOSEDPLANAR_XOR"


def read_structure_set(path: Path, scan: Scan) -> list[Structure]:
    with parsing(path):
        dataset = read_whole(path)
        drawings = {int(item.ReferencedROINumber): item for item in dataset.ROIContourSequence}
        structures = []
        for roi in dataset.StructureSetROISequence:
            name = str(roi.get("ROIName") or "").strip()
            mask = partial(_mask, roi, drawings.get(int(roi.ROINumber), Dataset()), path, scan)
            structures.append(Structure(name, match_side(name), path, mask))
    return structures


def _mask(roi: Dataset, drawing: Dataset, path: Path, scan: Scan) -> sitk.Image:
    planes: dict[float, list[np.ndarray]] = {}
    xor = False
    with parsing(path):
        frames = {text(roi, "ReferencedFrameOfReferenceUID"), scan.series.frame_uid if scan.series else ""} - {""}
        if len(frames) > 1:
            raise ParotidSegError(
                f"the glands in {path} and the CT have different frames of reference ({' and '.join(sorted(frames))}); "
                "export the structures together with the CT that they were drawn on"
            )
        for contour in drawing.get("ContourSequence") or []:
            kind = text(contour, "ContourGeometricType")
            points_lps = numbers(contour, "ContourData").reshape(-1, 3)
            if kind in ("CLOSED_PLANAR", _XOR) and len(points_lps) >= 3:
                points = to_index(scan.image, points_lps)
                planes.setdefault(plane_height(points, planes, path), []).append(points[:, :2].round(4))
                xor |= kind == _XOR
    if not planes:
        return blank_like(scan.image)
    every_point = np.concatenate([polygon for polygons in planes.values() for polygon in polygons])
    size_xy = scan.image.GetSize()[:2]
    first = np.clip(np.floor(every_point.min(axis=0)), 0, size_xy).astype(int)
    end = np.clip(np.ceil(every_point.max(axis=0)) + 1, 0, size_xy).astype(int)
    filled = {
        height: rasterise([polygon - first for polygon in polygons], tuple(end - first)[::-1], xor=xor)
        for height, polygons in planes.items()
    }
    return stack(filled, (first[0], first[1]), scan)
