"""Finding the DICOM series behind a volume, and the frame in which the volume lies where that series says."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from ParotidSegLib.errors import ParotidSegError

from .geometry import LPS_TO_RAS, frames_above, volume_image
from .tasks import Task

POSITION, ORIENTATION, SPACING, SERIES_UID = "0020,0032", "0020,0037", "0028,0030", "0020,000E"
TOLERANCE_MM = 0.25


@dataclass(frozen=True)
class Series:
    folder: Path
    uid: str
    frame: Any


def instance_uids(volume: Any) -> list[str]:
    """The volume's DICOM instances, in the order of its slices."""
    uids = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    if not uids:
        raise ParotidSegError(
            "an RTSTRUCT refers to the CT's DICOM slices, and this CT did not come from DICOM; "
            "load it through the DICOM module, or save the segments with File > Save Data"
        )
    return uids


def folder_of(volume: Any) -> str:
    """Where the volume's first slice lies, and often its structure set."""
    uid, database = instance_uids(volume)[0], slicer.dicomDatabase
    return str(Path(database.fileForInstance(uid) if database else "").parent)


def find_series(volume: Any) -> Task[Series]:
    """The frame is found by measuring: above the transform that corrects an uneven series, below a registration."""
    uids, database = instance_uids(volume), slicer.dicomDatabase
    grid = volume_image(volume).grid
    slices, rows, columns = grid.shape
    folders, ijk, stated = set(), [], []
    for k, uid in enumerate(uids):
        file = Path(database.fileForInstance(uid) if database else "")
        if not file.is_file():
            raise ParotidSegError("the CT's files are not in Slicer's DICOM database; import the series again")
        folders.add(file.parent)
        values = [database.instanceValue(uid, tag) for tag in (POSITION, ORIENTATION, SPACING)]
        if not all(values):
            raise ParotidSegError("an RTSTRUCT can only be exported for a CT with one DICOM file a slice")
        position, cosines, spacing = (np.array(value.split("\\"), float) for value in values)
        for i, j in ((0, 0), (columns - 1, 0), (0, rows - 1)):
            ijk.append((i, j, k))
            stated.append((position + i * spacing[1] * cosines[:3] + j * spacing[0] * cosines[3:]) * LPS_TO_RAS)
        if k % 8 == 0:
            yield {"progress": k / len(uids), "step": "Finding the DICOM series"}
    error_mm = {frame: np.abs(grid.points_in(frame, ijk) - stated).max() for frame in frames_above(grid.frame)}
    frame = min(error_mm, key=lambda frame: error_mm[frame])
    if len(uids) != slices or error_mm[frame] > TOLERANCE_MM:
        raise ParotidSegError(
            "the CT does not lie where its DICOM slices do, so an RTSTRUCT could be misplaced. This follows cropping, "
            "centring, hardening a transform, or loading an uneven series without its regularization transform; "
            "load the series again and segment that"
        )
    if len({folder.anchor for folder in folders}) > 1:
        raise ParotidSegError("the CT's files lie on several drives; put them in one folder and import that")
    return Series(Path(os.path.commonpath(folders)), database.instanceValue(uids[0], SERIES_UID), frame)
