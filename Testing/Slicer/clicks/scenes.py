"""Making and measuring scenes, with Slicer's own calls rather than the module's."""

import numpy as np
import pydicom
import SimpleITK as sitk
import slicer
import vtk
from host import user
from ParotidSegSlicer.logic import SAMPLE
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

PATIENT = "Doe^Jane"
NAMES = {1: "Parotid_L", 2: "Parotid_R"}
LPS_TO_RAS = np.array([-1, -1, 1])


def segment(panel, *answers):
    """Click Segment, expect success, and return the output node."""
    message = user.run(panel, panel.segment_button, *answers)
    assert message.startswith("Done"), message
    return panel.inputs.output.currentNode()


def mask_of(output, name, ct):
    return slicer.util.arrayFromSegmentBinaryLabelmap(output, name, ct) > 0


def labels_of(output, ct):
    return sum(value * mask_of(output, name, ct) for value, name in NAMES.items() if name in segment_ids(output))


def segment_ids(output):
    return list(output.GetSegmentation().GetSegmentIDs())


def paint(output, name, mask, ct):
    if name not in segment_ids(output):
        output.GetSegmentation().AddEmptySegment(name, name)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.astype(np.uint8), output, name, ct)


def lower_half(mask):
    return mask & (np.arange(len(mask)) < np.argwhere(mask)[:, 0].mean())[:, None, None]


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def node_ids():
    return [node.GetID() for node in slicer.mrmlScene.GetNodes()]


def centre_ras(mask, volume):
    """In the volume's own coordinates."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return np.array(matrix.MultiplyPoint([*np.argwhere(mask).mean(0)[::-1], 1])[:3])


def linear_transform(matrix):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, np.array(matrix, float))
    return node


def write_series(folder, tilt_voxels=0, left_out=()):
    """The sample as DICOM. With a tilt, each slice starts further back, and its pixels move so that the head stays."""
    folder.mkdir()
    image = sitk.ReadImage(SAMPLE)
    shared = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    directions = np.reshape(image.GetDirection(), (3, 3)).T
    for k, plane in enumerate(sitk.GetArrayFromImage(image)):
        if k in left_out:
            continue
        shift = round(tilt_voxels * (k / image.GetDepth() - 0.5))
        dataset = pydicom.Dataset()
        dataset.file_meta = pydicom.dataset.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.update(shared | {"SOPClassUID": CTImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "CT"})
        dataset.PatientName, dataset.PatientID, dataset.InstanceNumber = PATIENT, "1", k + 1
        dataset.ImagePositionPatient = [round(x, 3) for x in image.TransformIndexToPhysicalPoint((0, shift, k))]
        dataset.ImageOrientationPatient = directions[:2].ravel().tolist()
        dataset.PixelSpacing = [round(mm, 6) for mm in image.GetSpacing()[1::-1]]
        dataset.RescaleSlope, dataset.RescaleIntercept = 1, 0
        dataset.set_pixel_data(np.roll(plane, -shift, axis=0), "MONOCHROME2", 16)
        dataset.save_as(folder / f"{k}.dcm", enforce_file_format=True)
    return folder


def contour_centres_ras(path):
    """The centre of the volume that each structure of an RTSTRUCT encloses, for evenly spaced axial slices."""
    rtstruct = pydicom.dcmread(path)
    names = {roi.ROINumber: roi.ROIName for roi in rtstruct.StructureSetROISequence}
    centres = {}
    for roi in rtstruct.ROIContourSequence:
        triangles, areas = [], []
        for contour in roi.ContourSequence:
            points = np.array(contour.ContourData, float).reshape(-1, 3)
            following = np.roll(points, -1, axis=0)
            signed = np.cross(points - points[0], following - points[0])[:, 2]
            triangles.extend((points[0] + points + following) / 3)
            areas.extend(signed * np.sign(signed.sum()))
        centres[names[roi.ReferencedROINumber]] = np.average(triangles, axis=0, weights=areas) * LPS_TO_RAS
    return centres
