"""A dose volume of the scene, measured by the library's own code."""

from functools import partial
from pathlib import Path
from typing import Any

import slicer

from ParotidSegLib.dose.distribution import Dose, GlandDose
from ParotidSegLib.dose.image import dose_of_image
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.volume import Grid, Volume

from .geometry import Image, frames_above, moved, volume_image

FRAME_UID = "0020,0052"
SOURCE = "the dose volume"


class SceneDose:
    def __init__(self, volume: Any, ct: Any) -> None:
        if volume is ct or not volume.GetImageData():
            raise ParotidSegError(f"{SOURCE} is the CT, or is empty; choose the plan's dose")
        image = volume_image(volume)
        self._frame = image.grid.frame
        if _is_checked_rtdose(volume, ct):
            self._dose = Dose(_volume(image)).checked(SOURCE)
        else:
            self._dose = dose_of_image(_volume(image), volume.GetName(), SOURCE)
        self.notes = self._dose.notes

    def of_gland(self, mask: Image) -> GlandDose:
        return self._dose.of_gland(_volume(mask), partial(moved, source=mask.grid.frame, target=self._frame))


def _volume(image: Image) -> Volume:
    """In the coordinates of its own frame."""
    return Volume(image.voxels, Grid(image.grid.shape, image.grid.ijk_to_frame[:, [2, 1, 0, 3]]))


def _is_checked_rtdose(volume: Any, ct: Any) -> bool:
    """Whether its RTDOSE is in Slicer's database. The volume no longer says if that is a beam's dose, or relative."""
    database, uid = slicer.dicomDatabase, _first_instance(volume)
    if not (database and uid and (path := Path(database.fileForInstance(uid))).is_file()):
        return False
    from ParotidSegLib.dose import rtdose
    from ParotidSegLib.io.dicom.file import read_header

    is_registered = ct and volume.GetParentTransformNode() not in frames_above(ct.GetParentTransformNode())
    ct_uid = _first_instance(ct) if ct and not is_registered else ""
    frame_uid = database.instanceValue(ct_uid, FRAME_UID) if ct_uid else ""
    doses = rtdose.dose_headers([read_header(path)])
    if what := rtdose.why_no_total(doses[0], frame_uid or None) if doses else "no RTDOSE":
        raise ParotidSegError(f"{SOURCE} is {what}; choose the plan's total physical dose in Gy")
    return True


def _first_instance(volume: Any) -> str:
    """Slicer's own loader notes the instances on the node, and SlicerRT's in the subject hierarchy."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    name = slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMInstanceUIDName()
    uids = volume.GetAttribute("DICOM.instanceUIDs") or hierarchy.GetItemUID(hierarchy.GetItemByDataNode(volume), name)
    return uids.partition(" ")[0]
