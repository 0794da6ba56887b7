"""Writing and reading the result."""

from collections.abc import Mapping
from pathlib import Path

import SimpleITK as sitk

from ..errors import ParotidSegError
from ..files import atomic
from ..sides import Side
from .scan import Scan


def check_format(path: Path, scan: Scan | None = None, *, dicom_seg: bool = False) -> None:
    if not path.name.endswith((".nrrd", ".nii", ".nii.gz", ".mha")):
        raise ParotidSegError(f"{path} has an unknown extension")


def write_image(path: Path, image: sitk.Image) -> None:
    with atomic(path) as partial:
        sitk.WriteImage(image, partial, True, 1)


def write_labels(
    path: Path, labels: sitk.Image, scan: Scan, *, dicom_seg: bool = False, names: Mapping[Side, str] | None = None
) -> None:
    check_format(path, scan)
    write_image(path, labels)


def read_labels(path: Path, scan: Scan) -> sitk.Image:
    return sitk.Resample(sitk.ReadImage(path), scan.image, sitk.Transform(), sitk.sitkNearestNeighbor)
