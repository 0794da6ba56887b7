"""Reading a CT, in whatever form it comes, as Hounsfield units on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ..errors import ParotidSegError
from ..volume import Grid, Volume
from .file_roles import likely_scans
from .gaps import Gap, wide_gaps
from .grid import check_geometry, check_size, orthogonal
from .hounsfield import MIN_HU, NotCT, calibrate, thin
from .images.image_file import image_files, read_volume
from .listing import IMAGE_EXTENSIONS, entries, files_under, find_file, image_extension, is_dicom

if TYPE_CHECKING:
    from .dicom.file import DicomFile
    from .dicom.series import DicomSeries

_SLAB_VOXELS = 1 << 20


@dataclass(frozen=True)
class Scan:
    volume: Volume
    """int16, in HU, on an orthogonal grid: the input's own wherever that is regular."""
    series: "DicomSeries | None" = None
    gaps: tuple[Gap, ...] = ()
    """Those too wide to bridge. The volume is interpolated across them all the same."""
    files: tuple[Path, ...] = ()

    @cached_property
    def image(self) -> sitk.Image:
        """A copy for SimpleITK, made at each use."""
        return self.volume.to_image()


def read_scan(path: Path | str, series: str | None = None) -> Scan:
    """Read an image file, a folder that holds one scan, or the series that a DICOM file belongs to.

    `series` is the UID or number of a DICOM series, for a folder with several.
    """
    path = find_file(Path(path))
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
    if image.GetDimension() != 3:
        raise _not_a_volume("the image")
    lent = Volume(sitk.GetArrayViewFromImage(image), Grid.of_image(image))  # Read-only, and so copied below.
    check_size(image.GetSize(), "the image")
    check_geometry(lent.grid, "the image")
    return Scan(_normalised(lent, "the image"))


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
    from .dicom.volume import series_volume

    series = choose_series(headers, wanted, source)
    return Scan(series_volume(series, source), series, wide_gaps(series.positions_lps, series.normal_lps), series.files)


def _from_file(path: Path) -> Scan:
    return Scan(_normalised(read_volume(path), path), files=tuple(image_files(path)))


def _normalised(volume: Volume, source: object) -> Volume:
    """The volume in HU on an orthogonal grid. A writable int16 array is changed in place."""
    voxels = volume.array
    if voxels.ndim != 3 or min(voxels.shape) < 2 or voxels.dtype.kind == "c":
        raise _not_a_volume(source)
    calibration = calibrate(thin(voxels), source)
    hu = voxels if voxels.dtype == np.int16 and voxels.flags.writeable else np.empty(voxels.shape, np.int16)
    step = max(1, _SLAB_VOXELS // voxels[0].size)
    for start in range(0, len(voxels), step):
        calibration.apply(voxels[start : start + step], hu[start : start + step])
    return orthogonal(volume.holding(hu), MIN_HU, source)


def _not_a_volume(source: object) -> NotCT:
    return NotCT(f"{source} is not a CT: it is not a 3D image with one number a voxel; give the planning CT")
