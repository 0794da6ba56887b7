"""Reading a CT, in whatever form it comes, as Hounsfield units on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ..errors import ParotidSegError
from ..volume import Volume
from .file_roles import likely_scans
from .gaps import Gap, wide_gaps
from .grid import blank_like, check_size, directions, orthogonal, writable
from .hounsfield import AIR_HU, NotCT, calibrate, thin
from .images.image_file import image_files, read_image
from .listing import IMAGE_EXTENSIONS, entries, files_under, image_extension, is_dicom

if TYPE_CHECKING:
    from .dicom.file import DicomFile
    from .dicom.series import DicomSeries

_SLAB_VOXELS = 1 << 20


@dataclass(frozen=True)
class Scan:
    image: sitk.Image
    """3D, int16, in HU, on an orthogonal grid: the input's own wherever that is regular."""
    series: "DicomSeries | None" = None
    gaps: tuple[Gap, ...] = ()
    """Those too wide to bridge. The image is interpolated across them all the same."""
    files: tuple[Path, ...] = ()

    @property
    def volume(self) -> Volume:
        return Volume.view_of(self.image)


def read_scan(path: Path | str, series: str | None = None) -> Scan:
    """Read an image file, a folder that holds one scan, or the series that a DICOM file belongs to.

    `series` is the UID or number of a DICOM series, for a folder with several.
    """
    path = Path(path)
    if not path.exists():
        raise ParotidSegError(f"{path} does not exist; check the path")
    if path.is_dir():
        files = files_under(path)
        return scan_among(files, dicom_headers(files), path, series)
    if image_extension(path):
        return _from_file(path)
    if not is_dicom(path):
        raise ParotidSegError(f"cannot read {path}: it is not DICOM, nor named {', '.join(IMAGE_EXTENSIONS[1:])}")
    (given,) = dicom_headers([path])
    headers = dicom_headers(entries(path.parent)[0])
    if given.modality not in ("RTSTRUCT", "SEG") and series is None:
        headers = [file for file in headers if file.series_uid == given.series_uid] or [given]
    return _from_dicom(headers, path, series)


def scan_from_image(image: sitk.Image) -> Scan:
    """Treat an image in memory as one read from a file. The image given is not changed."""
    return Scan(_normalised(sitk.Image(image), "the image"))


def dicom_headers(files: Sequence[Path]) -> "list[DicomFile]":
    paths = [path for path in files if is_dicom(path)]
    if not paths:
        return []
    from .dicom.file import read_header

    return [read_header(path) for path in paths]


def scan_among(files: Sequence[Path], headers: "Sequence[DicomFile]", folder: Path, series: str | None = None) -> Scan:
    """The one CT among a folder's files. DICOM comes before an image file, which is usually its conversion."""
    images = likely_scans([path for path in files if image_extension(path)], folder)
    if any(file.is_ct_slice for file in headers) or (headers and not images):
        return _from_dicom(headers, folder, series)
    if len(images) == 1:
        return _from_file(images[0])
    found: list[Scan] = []
    for path in images:
        try:
            found.append(_from_file(path))
        except NotCT:
            continue
        if len(found) > 1:
            both = " and ".join(str(scan.files[0].relative_to(folder)) for scan in found)
            raise ParotidSegError(f"{folder} holds several scans, such as {both}; give each a folder of its own")
    if not found:
        fault = "is not a CT: none of its images holds Hounsfield units" if images else "holds no scan"
        raise ParotidSegError(f"{folder} {fault}; give a CT as DICOM, NRRD, NIfTI or MetaImage")
    return found[0]


def _from_dicom(headers: "Sequence[DicomFile]", source: Path, wanted: str | None) -> Scan:
    from .dicom.series import choose_series
    from .dicom.volume import read_volume

    series = choose_series(headers, wanted, source)
    return Scan(read_volume(series, source), series, wide_gaps(series.positions_lps, series.normal_lps), series.files)


def _from_file(path: Path) -> Scan:
    return Scan(_normalised(read_image(path), path), files=tuple(image_files(path)))


def _normalised(image: sitk.Image, source: object) -> sitk.Image:
    """The image in HU on an orthogonal grid, without metadata. An int16 image is changed in place."""
    if image.GetDimension() != 3 or min(image.GetSize()) < 2 or image.GetNumberOfComponentsPerPixel() != 1:
        raise NotCT(f"{source} is not a CT: it is not a 3D image with one number a voxel; give the planning CT")
    check_size(image.GetSize(), source)
    geometry = np.array([*image.GetOrigin(), *image.GetSpacing(), *image.GetDirection()])
    if not np.isfinite(geometry).all() or abs(np.linalg.det(directions(image))) < 0.1:
        raise ParotidSegError(f"{source} has an impossible origin, spacing or direction; convert it again from DICOM")
    result = image if image.GetPixelID() == sitk.sitkInt16 else blank_like(image, sitk.sitkInt16)
    out = writable(result)
    voxels = sitk.GetArrayViewFromImage(image)
    calibration = calibrate(thin(voxels), source)
    step = max(1, _SLAB_VOXELS // voxels[0].size)
    for start in range(0, len(voxels), step):
        calibration.apply(voxels[start : start + step], out[start : start + step])
    for key in filter(str.isprintable, result.GetMetaDataKeys()):  # SimpleITK takes back no key that is not UTF-8.
        result.EraseMetaData(key)
    return orthogonal(result, AIR_HU, source)
