"""Writing the glands as a DICOM Segmentation, through highdicom."""

import copy
import warnings
from collections.abc import Mapping
from pathlib import Path

import highdicom
import numpy as np
import SimpleITK as sitk
from highdicom.sr import CodedConcept
from pydicom import Dataset

from ... import __version__
from ...sides import PAROTID_SNOMED_CODE, Side
from ..grid import to_index
from ..scan import Scan
from .identity import patient_and_study
from .planes import nearest_planes
from .series import DicomSeries
from .volume import shifted


def write_segmentation(
    path: Path, labels: sitk.Image, scan: Scan, series: DicomSeries, names: Mapping[Side, str]
) -> None:
    """One binary frame for each gland on each original slice."""
    voxels, planes = sitk.GetArrayViewFromImage(labels), nearest_planes(scan)
    filled = np.flatnonzero(voxels.max(axis=(1, 2)))
    used = np.flatnonzero((planes >= filled[0]) & (planes <= filled[-1]))
    corners_xy = to_index(scan.image, series.positions_lps)[:, :2]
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
            segment_descriptions=[_description(number, *entry) for number, entry in enumerate(names.items(), 1)],
            series_instance_uid=highdicom.UID(),
            series_number=1,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="ParotidSeg",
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
    completed.SliceThickness = completed.get("SliceThickness") or round(scan.image.GetSpacing()[2], 4)
    return completed


def _description(number: int, side: Side, name: str) -> highdicom.seg.SegmentDescription:
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=CodedConcept("123037004", "SCT", "Anatomical Structure"),
        segmented_property_type=CodedConcept(PAROTID_SNOMED_CODE, "SCT", "Parotid gland"),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            "ParotidSeg", CodedConcept("123110", "DCM", "Artificial Intelligence"), __version__
        ),
    )
    laterality = CodedConcept(side.snomed_code, "SCT", side.name.title())
    description.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [laterality]
    return description
