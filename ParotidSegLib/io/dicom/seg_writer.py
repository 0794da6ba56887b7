"""Writing the glands as a DICOM Segmentation, through highdicom."""

import copy
import warnings
from collections.abc import Mapping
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
from .identity import patient_and_study
from .marks import MANUFACTURER
from .planes import nearest_planes, slice_corners
from .series import DicomSeries
from .volume import shifted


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
    identity = patient_and_study(series, names.values())
    with warnings.catch_warnings(action="ignore"):  # About the CT's own values, which they quote.
        segmentation = highdicom.seg.Segmentation(
            source_images=[_completed(series.slices[index].header, identity, scan) for index in used],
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
        segmentation.update(identity)
        segmentation.save_as(path)


def _completed(header: Dataset, identity: Dataset, scan: Scan) -> Dataset:
    """A slice's header with the attributes that highdicom insists on and exports often lack."""
    completed = copy.deepcopy(header)
    completed.update(identity)
    completed.SliceThickness = completed.get("SliceThickness") or round(float(scan.volume.grid.spacing_mm[0]), 4)
    return completed


def _description(number: int, side: Side, name: str, mark: Mark) -> highdicom.seg.SegmentDescription:
    origin = mark.glands[side].origin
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
    description.SegmentDescription = str(mark.of(side))
    laterality = CodedConcept(side.snomed_code, "SCT", side.name.title())
    description.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [laterality]
    return description
