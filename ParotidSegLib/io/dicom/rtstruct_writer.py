"""Writing the glands as an RT Structure Set on the CT's original slices."""

import warnings
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from ... import __version__
from ...sides import Side
from ...volume import Volume, bounding_box, transform
from ..provenance import Mark
from ..scan import Scan
from .file import save, text
from .identity import adopt_identity, image_reference, item
from .marks import MANUFACTURER
from .planes import nearest_planes, slice_corners
from .polygons import trace
from .series import DicomSeries

_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


def write_structure_set(
    path: Path, labels: Volume, scan: Scan, series: DicomSeries, names: Mapping[Side, str], mark: Mark
) -> None:
    now = datetime.now()
    date, time = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    with warnings.catch_warnings(action="ignore"):  # About the CT's own values, which they quote.
        images = [image_reference(file) for file in series.slices]
        study = item(
            ReferencedSOPClassUID=_DETACHED_STUDY_MANAGEMENT,
            ReferencedSOPInstanceUID=text(series.slices[0].header, "StudyInstanceUID"),
            RTReferencedSeriesSequence=[item(SeriesInstanceUID=series.uid, ContourImageSequence=images)],
        )
        contours = _contours(labels, scan, series)
        dataset = item(
            SOPClassUID=RTStructureSetStorage,
            SOPInstanceUID=generate_uid(None),
            InstanceCreationDate=date,
            InstanceCreationTime=time,
            InstanceNumber=1,
            Modality="RTSTRUCT",
            SeriesInstanceUID=generate_uid(None),
            SeriesNumber=1,
            SeriesDescription="ParotidSeg",
            OperatorsName="",
            Manufacturer=MANUFACTURER,
            ManufacturerModelName="ParotidSeg",
            SoftwareVersions=__version__,
            StructureSetLabel="ParotidSeg",
            StructureSetDate=date,
            StructureSetTime=time,
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=series.frame_uid, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                item(
                    ROINumber=side.value,
                    ReferencedFrameOfReferenceUID=series.frame_uid,
                    ROIName=name,
                    ROIDescription=mark.of(side).description,
                    ROIGenerationAlgorithm=mark.glands[side].origin.dicom_term,
                )
                for side, name in names.items()
            ],
            ROIContourSequence=[
                item(ReferencedROINumber=side.value, ROIDisplayColor=list(side.colour), **contours[side])
                for side in names
            ],
            RTROIObservationsSequence=[
                item(
                    ObservationNumber=side.value,
                    ReferencedROINumber=side.value,
                    RTROIInterpretedType="ORGAN",
                    ROIInterpreter="",
                )
                for side in names
            ],
        )
        adopt_identity(dataset, series)
        save(path, dataset, ImplicitVRLittleEndian)


def _contours(labels: Volume, scan: Scan, series: DicomSeries) -> dict[Side, dict[str, list[Dataset]]]:
    """Each side's ContourSequence, which is left out rather than empty."""
    voxels = labels.array
    z, y, x = bounding_box(voxels)
    contours: dict[Side, dict[str, list[Dataset]]] = {side: {} for side in Side}
    for file, height, plane in zip(series.slices, slice_corners(scan)[:, 0], nearest_planes(scan), strict=True):
        for side in Side if z.start <= plane < z.stop else ():
            for polygon in trace(voxels[plane, y, x] == side.value):
                indices = np.column_stack(
                    [np.full(len(polygon), height), polygon[:, 1] + y.start, polygon[:, 0] + x.start]
                )
                contour = item(
                    ContourImageSequence=[image_reference(file)],
                    ContourGeometricType="CLOSED_PLANAR",
                    NumberOfContourPoints=len(polygon),
                )
                # Implicit VR stores no type, so the decimal strings can go in as bytes, which is many times faster.
                contour.add_new("ContourData", "OB", _decimal_strings(transform(labels.grid.index_to_world, indices)))
                contours[side].setdefault("ContourSequence", []).append(contour)
    return contours


def _decimal_strings(points_lps: np.ndarray) -> bytes:
    """Nine significant digits never exceed the 16 characters that DICOM allows."""
    joined = "\\".join(f"{value:.9g}" for value in (points_lps.round(4) + 0.0).ravel().tolist())
    return (joined + " " * (len(joined) % 2)).encode()
