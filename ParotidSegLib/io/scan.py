"""Reading a CT, in whatever form it comes, as Hounsfield units on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError, UsageError
from ..volume import Volume
from .gaps import GAPS_KEY, Gap, gaps_from_text, missing_slices, wide_gaps
from .hounsfield import NotCT
from .images.ct import as_ct, ct_of_image
from .images.image_file import image_files, read_metadata, read_volume
from .listing import (
    IMAGE_EXTENSIONS,
    entries,
    files_under,
    find_file,
    image_extension,
    is_dicom,
    unread_format,
    unreadable,
)
from .other_scans import another_ct, likely_scans

if TYPE_CHECKING:
    import SimpleITK as sitk

    from .dicom.file import DicomFile
    from .dicom.series import DicomSeries


@dataclass(frozen=True)
class Scan:
    volume: Volume
    """int16, in HU, on an orthogonal grid: the input's own wherever that is regular."""
    series: "DicomSeries | None" = None
    gaps: tuple[Gap, ...] = ()
    """Where too many slices are missing. The volume is interpolated across them all the same."""
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What reading bridged or left out."""

    @property
    def image(self) -> "sitk.Image":
        """A copy for SimpleITK, made at each use."""
        return self.volume.to_image()


def read_scan(path: Path | str, series: str | None = None, *, contours: Path | None = None) -> Scan:
    """Read an image file, a folder that holds one scan, or the series that a DICOM file belongs or refers to.

    Of several DICOM series, `series` gives the UID or number. Or else `contours`, if that file is DICOM, refer to one.
    """
    path = find_file(Path(path))
    if not path.exists():
        raise ParotidSegError(f"{path} does not exist; check the path")
    if path.is_dir():
        files = files_under(path)
        drawn = dicom_headers([contours]) if contours and contours.is_file() else []
        return scan_among(files, dicom_headers(files), path, series, contours=drawn)
    if image_extension(path):
        _refuse_series(path, series)
        return _from_file(path)
    if not is_dicom(path):
        known = f"it is not a DICOM slice, nor named {', '.join(IMAGE_EXTENSIONS[1:])}; for a DICOMDIR, give its folder"
        raise ParotidSegError(f"cannot read {path}: {unread_format(path) or known}")
    from .dicom.choice import choose_series
    from .dicom.series import contour_files, drawn_on

    (given,) = dicom_headers([path])
    headers = dicom_headers(entries(path.parent)[0])
    if series is None and contour_files([given]):
        headers = [file for file in headers if file.is_ct_slice and drawn_on(given, file)]
        if not headers:
            raise ParotidSegError(f"the CT that {path} was drawn on is not in its folder; give the CT's folder")
    elif series is None:
        headers = [file for file in headers if file.series_uid == given.series_uid] or [given]
    return _from_dicom(choose_series(headers, series, path), path)


def scan_from_image(image: "sitk.Image") -> Scan:
    """Treat an image in memory as one read from a file. The image given is not changed."""
    return Scan(ct_of_image(image))


def dicom_headers(files: Sequence[Path]) -> "list[DicomFile]":
    paths = [path for path in files if is_dicom(path)]
    if not paths:
        return []
    from .dicom.file import read_header

    return [read_header(path) for path in paths]


def of_series(headers: "Sequence[DicomFile]", series_files: Sequence[Path]) -> "list[DicomFile]":
    """Without the slices of other series, if the files of one are given."""
    own = set(series_files)
    return [file for file in headers if not own or file.path in own or not file.is_ct_slice]


def scan_among(
    files: Sequence[Path],
    headers: "Sequence[DicomFile]",
    folder: Path,
    series: str | None = None,
    *,
    contours: "Sequence[DicomFile]" = (),
) -> Scan:
    """The one CT among a folder's files, which may also hold copies of it. Only `series` or `contours` choose."""
    images = [path for path in files if image_extension(path)]
    has_slices = any(file.is_ct_slice for file in headers)
    likely, misnamed = likely_scans([] if has_slices and (series is not None or contours) else images, folder)
    if has_slices or (headers and not likely):
        from .dicom.choice import choose_series, listing

        chosen = choose_series(headers, series, folder, contours)
        scan = _from_dicom(chosen, folder)
        if other := another_ct(likely + misnamed, scan.volume):
            raise ParotidSegError(
                f"{folder} holds several scans: a DICOM series, and {other.relative_to(folder)}, which is not a copy "
                f"of it; give that file, or choose the series with --series:{listing([chosen])}"
            )
        return scan
    _refuse_series(folder, series)
    for index, path in enumerate(likely + misnamed):
        try:
            scan = _from_file(path)
        except NotCT:
            if len(likely + misnamed) == 1:
                raise
            continue
        if other := another_ct(likely[index + 1 :]) or another_ct(sorted({*misnamed} - {path}), scan.volume):
            both = f"{path.relative_to(folder)} and {other.relative_to(folder)}"
            raise ParotidSegError(f"{folder} holds several scans, such as {both}; give each a folder of its own")
        return scan
    if unread := next(filter(unread_format, files), None):
        raise ParotidSegError(f"cannot read {unread}: {unread_format(unread)}")
    fault = "is not a CT: none of its images holds Hounsfield units" if images else "holds no scan"
    raise ParotidSegError(f"{folder} {fault}; give a CT as DICOM, NRRD, NIfTI or MetaImage")


def _refuse_series(path: Path, series: str | None) -> None:
    if series is not None:
        raise UsageError(f"--series chooses among DICOM series, and {path} is not a DICOM CT; leave it out")


def _from_dicom(files: "Sequence[DicomFile]", source: Path) -> Scan:
    from .dicom.series import stack
    from .dicom.volume import series_volume

    series = stack(files, source)
    slices = series.positions_lps, series.normal_lps
    notes = []
    if missing := missing_slices(*slices).sum():
        notes.append(f"slices missing from the series, and interpolated: {missing}; a DICOM result skips them")
    if series.strays:
        notes.append(f"images left out because they do not fit the series: {series.strays}")
    return Scan(series_volume(series, source), series, wide_gaps(*slices), series.files, tuple(notes))


def _from_file(path: Path) -> Scan:
    volume = as_ct(read_volume(path), path)
    try:
        gaps = gaps_from_text(read_metadata(path).get(GAPS_KEY, "[]"))
    except (ValueError, TypeError) as error:
        raise unreadable(path, f"its {GAPS_KEY} field is corrupt") from error
    return Scan(volume, gaps=gaps, files=tuple(image_files(path)))
