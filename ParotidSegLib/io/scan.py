"""A CT in Hounsfield units on a regular grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import SimpleITK as sitk


@dataclass(frozen=True)
class Scan:
    image: sitk.Image
    series: Any = None
    gaps: tuple[Any, ...] = ()
    files: tuple[Path, ...] = ()


def scan_from_image(image: sitk.Image) -> Scan:
    return Scan(sitk.Clamp(image, sitk.sitkInt16, -1024, 3071))


def read_scan(path: Path, series: str | None = None) -> Scan:
    path = Path(path)
    if (path / "img.nrrd").exists():
        path /= "img.nrrd"
    names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else str(path)
    return Scan(scan_from_image(sitk.ReadImage(names)).image, files=(path,))
