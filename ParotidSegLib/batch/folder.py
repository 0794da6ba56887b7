"""Finding the scans of a batch, and saying why anything else in its folder is none."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..errors import ParotidSegError
from ..io.file_roles import is_contours
from ..io.images.image_file import image_files, with_voxel_files
from ..io.listing import (
    entries,
    files_under,
    image_extension,
    is_dicom,
    is_document,
    is_litter,
    stem,
    unique_names,
    unread_format,
)
from ..io.scan import Scan, dicom_headers, read_scan, scan_among


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    """An image file, a folder, or one file of a series that lies loose beside other cases."""
    series_files: tuple[Path, ...] = ()
    """All the files of such a series."""

    def input_files(self, out: Path | None = None) -> list[Path]:
        """Every file that the scan may be read from, outside the output folder."""
        if self.series_files or not self.path.is_dir():
            return list(self.series_files) or image_files(self.path)
        return files_to_read(files_under(self.path, [out] if out else []))

    def read(self, inputs: list[Path]) -> Scan:
        if self.series_files or self.path.is_dir():
            return scan_among(inputs, dicom_headers(inputs), self.path)
        return read_scan(self.path)

    def unread(self, scan: Scan, out: Path) -> list[str]:
        """A note of what the case's folder holds beside the scan. It counts the files, whose names may be private."""
        if not self.path.is_dir():
            return []
        files = set(files_under(self.path, [out])) - set(scan.files)
        kinds = Counter(map(_kind_of_file, sorted(files)))
        kinds["hidden file or folder"] = sum(len(_hidden(Path(parent))) for parent, _, _ in os.walk(self.path))
        counts = [f"{kind} ({count})" for kind, count in kinds.items() if count]
        return [f"passed over beside the scan: {', '.join(counts)}"] if counts else []


@dataclass(frozen=True)
class Listing:
    cases: list[Case]
    """In order of name."""
    passed_over: dict[str, str]
    """The reason for each entry of the folder that is no case, nor a part of one."""


def list_batch(folder: Path, out: Path | None = None) -> Listing:
    """Each image file, sub-folder and loose DICOM series is a case. The output folder `out` is not looked into."""
    files, folders = entries(folder)
    skip = [folder] if out is None else [folder, out]
    folders = [path for path in folders if out is None or path.resolve() != out.resolve()]
    images = [path for path in files if image_extension(path)]
    loose = [path for path in files if _may_be_dicom(path)]
    others = set(files) - {*with_voxel_files(images), *loose}
    reasons = {path: _why_no_case(path) for path in others}
    reasons |= {path: "it holds contours, not a scan" for path in images if is_contours(path)}
    reasons |= {path: reason for path in folders if (reason := _why_no_scan_in(path, skip))}
    reasons |= {path: "it is hidden; to use it, rename it" for path in _hidden(folder) if path != out}
    if out and out.is_dir() and out.resolve().is_relative_to(folder.resolve()) and _holds_more_than_results(out):
        reasons[out] = "it is the output folder, so any scan in it is not read"
    passed_over = {path.name + "/" * path.is_dir(): reason for path, reason in sorted(reasons.items())}

    paths = [path for path in images + folders if path not in reasons]
    own_name = folder.resolve().name
    if loose and not paths:
        return Listing([Case(own_name, folder)], {})  # The folder is itself the one case.
    series = _loose_series(loose) if loose else []
    if strays := len(loose) - sum(map(len, series)):
        passed_over["(loose DICOM files)"] = f"{strays} of them are no slices of a CT scan"
    if not paths:
        found = "".join(f"\n  {name}: {reason}" for name, reason in passed_over.items())
        raise ParotidSegError(
            f"{folder} holds no scans; give a folder of image files, or of sub-folders with one CT each{found}"
        )
    choices = [(path.name if path.is_dir() else stem(path), path.name) for path in paths]
    names = unique_names(choices + [(own_name, own_name)] * len(series))
    cases = [Case(name, path) for name, path in zip(names, paths, strict=False)]
    cases += [Case(name, one[0], tuple(one)) for name, one in zip(names[len(paths) :], series, strict=True) if one]
    return Listing(sorted(cases, key=lambda case: case.name), passed_over)


def files_to_read(files: list[Path]) -> list[Path]:
    return with_voxel_files([file for file in files if not is_document(file)])


def _may_be_dicom(path: Path) -> bool:
    try:
        return is_dicom(path)
    except ParotidSegError:
        return False  # A stray file that cannot be opened is listed, and does not stop the batch.


def _hidden(folder: Path) -> list[Path]:
    return [path for path in folder.glob(".*") if not is_litter(path.name)]


def _why_no_case(file: Path) -> str:
    if not os.access(file, os.R_OK):
        return "it cannot be opened; check its permissions, or where it links to"
    if is_document(file):
        return "it is a document"
    return unread_format(file) or "it is not a DICOM slice, nor named as NRRD, NIfTI or MetaImage"


def _why_no_scan_in(folder: Path, skip: list[Path]) -> str | None:
    try:
        files = files_under(folder, skip)
    except ParotidSegError:
        return None  # It fails as a case of its own, and the batch goes on.
    if not files:
        return "it is empty, or all that it holds is hidden"
    if all(is_document(file) or is_contours(file) for file in files):
        return "it holds only documents or contours"
    return None


def _holds_more_than_results(out: Path) -> bool:
    return not all(
        is_document(file) or file.name.startswith("labels.") or is_contours(file) for file in files_under(out)
    )


def _loose_series(files: list[Path]) -> list[list[Path]]:
    """The files of each CT series. One that is no scan, such as a dose report, has none but keeps its place."""
    from ..io.dicom.choice import ct_series

    try:
        headers = dicom_headers(files)
    except ParotidSegError:
        return [files]  # The damaged file may belong to any series, so they fail together.
    series: dict[str, list[Path]] = {header.series_uid: [] for header in headers if header.is_ct_slice}
    for slices in ct_series(headers):
        series[slices[0].series_uid] += [header.path for header in slices]
    return list(series.values())


def _kind_of_file(path: Path) -> str:
    if image_extension(path):
        return "contours" if is_contours(path) else "another image"
    if is_dicom(path):
        return "slice of another CT" if any(one.is_ct_slice for one in dicom_headers([path])) else "other DICOM"
    if unread_format(path):
        return f"unread {path.suffix.lower()} file"
    return "document" if is_document(path) else "other file"
