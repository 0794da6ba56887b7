"""Making and measuring scenes, with Slicer's own calls rather than the module's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pydicom
import SimpleITK as sitk
import slicer
import vtk
from host import user
from ParotidSegSlicer import LIBRARY
from ParotidSegSlicer.logic import SAMPLE
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from scipy import ndimage

PATIENT = "Doe^Jane"
NAMES = {1: "Parotid_L", 2: "Parotid_R"}
CLINICS_NAMES = ["PTV", "Lt Parotid"]
JOINED_NAMES = [*CLINICS_NAMES, "Parotid_L^PSeg", "Parotid_R"]
STORED = Path(__file__).resolve().parents[1] / "stored" / "0.1.0"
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


def table_rows(table):
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def results(panel):
    """The results table's rows by gland, once it has caught up."""
    user.settle(panel)
    return {name: cells for name, *cells in table_rows(panel.results.table)}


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


def write_series(folder, tilt_degrees=0, left_out=()):
    """The sample as DICOM. With a tilt, each slice starts further back, and its pixels move so that the head stays."""
    folder.mkdir()
    image = sitk.ReadImage(SAMPLE)
    shared = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    directions = np.reshape(image.GetDirection(), (3, 3)).T
    for k, plane in enumerate(sitk.GetArrayFromImage(image)):
        if k in left_out:
            continue
        shift = np.tan(np.radians(tilt_degrees)) * k * image.GetSpacing()[2] / image.GetSpacing()[1]
        dataset = pydicom.Dataset()
        dataset.file_meta = pydicom.dataset.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.update(shared | {"SOPClassUID": CTImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "CT"})
        dataset.PatientName, dataset.PatientID, dataset.InstanceNumber = PATIENT, "1", k + 1
        position = image.TransformContinuousIndexToPhysicalPoint((0, shift, k))
        dataset.ImagePositionPatient = [round(mm, 3) for mm in position]
        dataset.ImageOrientationPatient = directions[:2].ravel().tolist()
        dataset.PixelSpacing = [round(mm, 6) for mm in image.GetSpacing()[1::-1]]
        dataset.RescaleSlope, dataset.RescaleIntercept = 1, 0
        dataset.set_pixel_data(ndimage.shift(plane, (-shift, 0), mode="nearest"), "MONOCHROME2", 16)
        dataset.save_as(folder / f"{k}.dcm", enforce_file_format=True)
    return folder


def write_structure_set(series, path):
    """A clinic's set on that series, with an empty target and an empty left parotid."""
    first, drawn = pydicom.dcmread(series / "0.dcm"), pydicom.Dataset()
    drawn.SOPClassUID, drawn.SOPInstanceUID, drawn.Modality = RTStructureSetStorage, generate_uid(), "RTSTRUCT"
    drawn.PatientID, drawn.StudyInstanceUID = first.PatientID, first.StudyInstanceUID
    drawn.ReferencedFrameOfReferenceSequence = [pydicom.Dataset()]
    drawn.ReferencedFrameOfReferenceSequence[0].FrameOfReferenceUID = first.FrameOfReferenceUID
    drawn.StructureSetROISequence, drawn.ROIContourSequence = [pydicom.Dataset(), pydicom.Dataset()], []
    for number, (roi, name) in enumerate(zip(drawn.StructureSetROISequence, CLINICS_NAMES, strict=True), 1):
        roi.ROINumber, roi.ROIName, roi.ROIGenerationAlgorithm = number, name, "MANUAL"
    drawn.save_as(path, implicit_vr=True, little_endian=True)
    return path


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


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def load_stored_scene(folder):
    """The sample and its glands, as version 0.1.0's panel saved them."""
    scene = shutil.copytree(STORED, folder / "scene")
    shutil.copy(SAMPLE, scene / "Data")
    slicer.mrmlScene.SetURL(str(scene / "scene.mrml"))
    slicer.mrmlScene.SetRootDirectory(str(scene))
    assert slicer.mrmlScene.Import()


def algorithms(path):
    """Who drew each structure, as an RTSTRUCT says."""
    return {roi.ROIName: roi.ROIGenerationAlgorithm for roi in pydicom.dcmread(path).StructureSetROISequence}


def run_plain_command(*arguments):
    """The last event of the command, run outside Slicer on the files."""
    command = [sys.executable, "-m", "ParotidSegLib", *arguments, "--events"]
    return json.loads(subprocess.run(command, cwd=LIBRARY.parent, capture_output=True).stdout.splitlines()[-1])
