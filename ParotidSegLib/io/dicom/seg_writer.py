"""Writing the glands as a DICOM Segmentation, through highdicom."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import highdicom
import numpy as np
from highdicom.sr import CodedConcept
from pydicom import Dataset

from ... import __version__
from ...sides import PAROTID_SNOMED_CODE, Side
from ...volume import Volume
from ..provenance import Mark, Origin
from ..scan import Scan
from .file import CT_IMAGE_STORAGE, DicomFile, text
from .identity import PATIENT_AND_STUDY, adopt_identity, image_reference, item, now_as
from .marks import MANUFACTURER
from .planes import nearest_planes, slice_corners
from .series import DicomSeries
from .volume import shifted

_PLACEMENT = (
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "FrameOfReferenceUID",
    "ImagePositionPatient",
    "ImageOrientationPatient",
    "PixelSpacing",
    "Rows",
    "Columns",
)
_LOSSY_COMPRESSION = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")
"""A segmentation must say so if its source did."""


def write_segmentation(
    path: Path, labels: Volume, scan: Scan, series: DicomSeries, names: Mapping[Side, str], mark: Mark
) -> None:
    """One binary frame for each gland on each original slice."""
    voxels, planes = labels.array, nearest_planes(scan)
    filled = np.flatnonzero(voxels.max(axis=(1, 2)))
    used = np.flatnonzero((planes >= filled[0]) & (planes <= filled[-1]))
    corners_xy = slice_corners(scan)[:, :0:-1]
    frames = np.zeros((len(used), *series.shape, len(names)), np.uint8)
    for frame, index in zip(frames, used, strict=True):
        for channel, side in enumerate(names):
            inside = voxels[planes[index]] == side.value
            in_place = inside.shape == series.shape and np.abs(corners_xy[index]).max() < 0.25
            frame[..., channel] = (
                inside if in_place else shifted(inside, -corners_xy[index], list(series.shape[::-1]), 0)
            )
    sources = {str(highdicom.UID()): series.slices[index] for index in used}
    with warnings.catch_warnings(action="ignore"):  # About the CT's own values, which they quote.
        segmentation = highdicom.seg.Segmentation(
            source_images=[_stand_in(file, alias, scan) for alias, file in sources.items()],
            pixel_array=frames,
            segmentation_type="BINARY",
            segment_descriptions=[_description(number, *entry, mark) for number, entry in enumerate(names.items(), 1)],
            series_instance_uid=highdicom.UID(),
            series_number=1,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer=MANUFACTURER,
            manufacturer_model_name="ParotidSeg",
            software_versions=__version__,
            device_serial_number="0",
            series_description="ParotidSeg",
            content_label="PAROTIDSEG",
        )
        segmentation.update(item(**now_as("Series")))
        _refer_to_sources(segmentation, sources)
        adopt_identity(segmentation, series)
        segmentation.save_as(path)


def _stand_in(file: DicomFile, alias: str, scan: Scan) -> Dataset:
    """A slice or frame as the plain CT image that highdicom insists on, with nothing of the patient yet."""
    image = item(
        **dict.fromkeys(PATIENT_AND_STUDY, ""), **{keyword: file.header.get(keyword) for keyword in _PLACEMENT}
    )
    image.SOPClassUID, image.SOPInstanceUID, image.Modality = CT_IMAGE_STORAGE, alias, "CT"
    image.SliceThickness = text(file.header, "SliceThickness") or round(float(scan.volume.grid.spacing_mm[0]), 4)
    image.update(item(**{key: file.header.get(key) for key in _LOSSY_COMPRESSION if key in file.header}))
    return image


def _refer_to_sources(segmentation: Dataset, sources: Mapping[str, DicomFile]) -> None:
    """Replace the stand-ins' UIDs. The list of instances has a multi-frame file once, and no frame numbers."""
    for element in segmentation.iterall():
        for reference in element.value if element.keyword == "SourceImageSequence" else ():
            if file := sources.get(reference.ReferencedSOPInstanceUID):  # highdicom uses some items twice.
                reference.update(image_reference(file))
    files = {file.path: replace(file, frame=None) for file in sources.values()}
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(image_reference, files.values()))


def _description(number: int, side: Side, name: str, mark: Mark) -> highdicom.seg.SegmentDescription:
    mark, origin = mark.of(side), mark.glands[side].origin
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "ParotidSeg" if mark.model else "Unknown",
        CodedConcept("123110", "DCM", "Artificial Intelligence"),
        __version__ if mark.model else "Unknown",
    )
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=CodedConcept("123037004", "SCT", "Anatomical Structure"),
        segmented_property_type=CodedConcept(PAROTID_SNOMED_CODE, "SCT", "Parotid gland"),
        algorithm_type=origin.dicom_term,
        algorithm_identification=None if origin is Origin.MANUAL else algorithm,
    )
    description.SegmentDescription = mark.description
    laterality = CodedConcept(side.snomed_code, "SCT", side.name.title())
    description.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [laterality]
    return description
