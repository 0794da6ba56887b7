"""Writing the glands as an RT Structure Set on the CT's original slices."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from pydicom import DataElement, Dataset
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from ... import __version__
from ...sides import Side
from ...volume import Volume, bounding_box, transform
from ..provenance import ID_DIGITS, Mark
from ..scan import Scan
from .file import save, text
from .identity import adopt_identity, image_reference, item, now_as
from .marks import MANUFACTURER
from .planes import nearest_planes, slice_corners
from .polygons import trace
from .series import DicomSeries

STAMPED = ("InstanceCreation", "Series", "StructureSet")
"""What has a date and a time in a new structure set."""
_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


def write_structure_set(
    path: Path, labels: Volume, scan: Scan, series: DicomSeries, names: Mapping[Side, str], mark: Mark
) -> None:
    with warnings.catch_warnings(action="ignore"):  # About the CT's own values, which they quote.
        dataset = item(
            SOPClassUID=RTStructureSetStorage,
            SOPInstanceUID=generate_uid(None),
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
            ApprovalStatus="UNAPPROVED",
            **now_as(*STAMPED),
        )
        dataset.update(frame_reference(series))
        dataset.update(roi_sequences(labels, scan, series, names, mark, map(int, names)))
        adopt_identity(dataset, series)
        save(path, dataset, ImplicitVRLittleEndian)


def frame_reference(series: DicomSeries) -> Dataset:
    """The sequence that leads from the frame of reference, by way of study and series, to every slice."""
    images = [image_reference(file) for file in series.slices]
    study = item(
        ReferencedSOPClassUID=_DETACHED_STUDY_MANAGEMENT,
        ReferencedSOPInstanceUID=text(series.slices[0].header, "StudyInstanceUID"),
        RTReferencedSeriesSequence=[item(SeriesInstanceUID=series.uid, ContourImageSequence=images)],
    )
    frame = item(FrameOfReferenceUID=series.frame_uid, RTReferencedStudySequence=[study])
    return item(ReferencedFrameOfReferenceSequence=[frame])


def roi_sequences(
    labels: Volume, scan: Scan, series: DicomSeries, names: Mapping[Side, str], mark: Mark, numbers: Iterator[int]
) -> Dataset:
    """The three sequences that describe, draw and classify the glands."""
    contours, rois, drawings, observations = _contours(labels, scan, series), [], [], []
    for side, number in zip(names, numbers, strict=False):
        own = mark.of(side)
        rois.append(
            item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=series.frame_uid,
                ROIName=names[side],
                ROIDescription=own.description,
                ROIGenerationAlgorithm=own.glands[side].origin.dicom_term,
                **({"ROIGenerationDescription": f"ParotidSeg, model {own.model[:ID_DIGITS]}"} if own.model else {}),
            )
        )
        drawings.append(item(ReferencedROINumber=number, ROIDisplayColor=list(side.colour), **contours[side]))
        observations.append(
            item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="ORGAN", ROIInterpreter="")
        )
    return item(StructureSetROISequence=rois, ROIContourSequence=drawings, RTROIObservationsSequence=observations)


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
                # As one text, which is many times faster than a list of numbers.
                points = _decimal_strings(transform(labels.grid.index_to_world, indices))
                contour.add(DataElement("ContourData", "DS", points, already_converted=True))
                contours[side].setdefault("ContourSequence", []).append(contour)
    return contours


def _decimal_strings(points_lps: np.ndarray) -> str:
    """Nine significant digits never exceed the 16 characters that DICOM allows."""
    return "\\".join(f"{value:.9g}" for value in (points_lps.round(4) + 0.0).ravel().tolist())
