"""Slicer's DICOM database and loader, as far as the module can see them."""

import numpy as np
import pydicom
import slicer
import vtk
from vtk.util import numpy_support


class Database:
    """Two calls of ctkDICOMDatabase. Both give an empty string for what is unknown."""

    def __init__(self):
        self.instances = {}

    def fileForInstance(self, uid):
        return str(self.instances[uid].filename) if uid in self.instances else ""

    def instanceValue(self, uid, tag):
        element = self.instances[uid].get(int(tag.replace(",", ""), 16))
        if element is None:
            return ""
        return "\\".join(map(str, element.value)) if element.VM > 1 else str(element.value)


def load_series(folder, name):
    """Load an axial series under a study, in even steps from its first slice to its last, which a tilt shears.

    If the slices lie elsewhere, a grid transform moves them there.
    """
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda dataset: dataset.ImagePositionPatient[2])
    slicer.dicomDatabase.instances.update({dataset.SOPInstanceUID: dataset for dataset in slices})
    first, to_ras = slices[0], np.array([-1, -1, 1])
    positions = np.array([dataset.ImagePositionPatient for dataset in slices], float) * to_ras
    across, down = np.array(first.ImageOrientationPatient, float).reshape(2, 3) * to_ras
    step = (positions[-1] - positions[0]) / (len(slices) - 1)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([across * first.PixelSpacing[1], down * first.PixelSpacing[0], step, positions[0]])
    hu = np.stack([each.pixel_array * float(each.RescaleSlope) + float(each.RescaleIntercept) for each in slices])
    volume = slicer.util.addVolumeFromArray(hu.astype(np.int16), matrix, name)
    volume.SetAttribute("DICOM.instanceUIDs", " ".join(dataset.SOPInstanceUID for dataset in slices))

    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), name), "Study")
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(volume), study)

    shifts = positions - (positions[0] + np.outer(range(len(slices)), step))
    if np.abs(shifts).max() > 1e-3:
        shift_slices(volume, shifts)
    return volume


def shift_slices(volume, shifts):
    """Put the volume under a grid transform with one displacement at each corner of each slice, as Slicer does."""
    field, directions = vtk.vtkImageData(), vtk.vtkMatrix4x4()
    columns, rows, slices = volume.GetImageData().GetDimensions()
    field.SetDimensions(2, 2, slices)
    field.SetOrigin(volume.GetOrigin())
    field.SetSpacing(np.multiply(volume.GetSpacing(), (columns, rows, 1)))
    field.GetPointData().SetScalars(numpy_support.numpy_to_vtk(shifts.repeat(4, axis=0), deep=True))
    volume.GetIJKToRASDirectionMatrix(directions)
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(directions)
    transform.SetDisplacementGridData(field)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    node.SetAndObserveTransformToParent(transform)
    volume.SetAndObserveTransformNodeID(node.GetID())
