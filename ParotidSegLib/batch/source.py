"""Where one case of a batch is read from."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..io.file_roles import is_contours
from ..io.images.image_file import image_files, with_voxel_files
from ..io.listing import files_under, image_extension, is_dicom, is_document, is_litter, unread_format
from ..io.scan import Scan, dicom_headers, of_series, read_scan, scan_among
from .record import Facts


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    """An image file, a folder that holds one scan, or else the first file of a series."""
    series_files: tuple[Path, ...] = ()
    """The CT's own files, if it is DICOM."""
    contours: tuple[Path, ...] = ()
    """The structure sets and segmentations that refer to that series."""
    doses: tuple[Path, ...] = ()
    """Its RTDOSE files, and the images beside it that are named as doses."""
    facts: Facts = field(default_factory=Facts)
    notes: tuple[str, ...] = ()
    is_neutral: bool = False
    """Whether its name is one that ParotidSeg made, which no other scan has."""
    first_version_input: str = ""
    """The digest that version 0.1.0 recorded for this scan, where that covered other files."""

    @property
    def is_loose(self) -> bool:
        """Whether it is a series without a folder of its own."""
        return bool(self.series_files) and not self.path.is_dir()

    def input_files(self, out: Path | None = None) -> list[Path]:
        """Every file that the scan may be read from, outside the output folder."""
        if not self.path.is_dir():
            return list(self.series_files) or image_files(self.path)
        absent = {path for path in with_voxel_files(self.doses) if not path.exists()}  # That refuses the dose.
        return [path for path in files_to_read(files_under(self.path, [out] if out else [])) if path not in absent]

    def read(self, inputs: list[Path]) -> Scan:
        if not (self.series_files or self.path.is_dir()):
            return read_scan(self.path)
        return scan_among(inputs, of_series(dicom_headers(inputs), self.series_files), self.path)

    def unread(self, scan: Scan, out: Path) -> list[str]:
        """A note of what the case's folder holds beside the scan."""
        if not self.path.is_dir():
            return []
        counts = counted(set(files_under(self.path, [out])) - {*scan.files, *with_voxel_files(self.doses)}, self.path)
        return [f"passed over beside the scan: {counts}"] if counts else []


def files_to_read(files: Sequence[Path]) -> list[Path]:
    return with_voxel_files([file for file in files if not is_document(file)])


def counted(files: Iterable[Path], folder: Path) -> str:
    """The files by kind, with what is hidden in the folder. Their names may be private."""
    kinds = Counter(map(_kind_of_file, sorted(files)))
    kinds["hidden file or folder"] = sum(len(hidden(Path(parent))) for parent, _, _ in os.walk(folder))
    return ", ".join(f"{kind} ({count})" for kind, count in kinds.items() if count)


def hidden(folder: Path) -> list[Path]:
    return [path for path in folder.glob(".*") if not is_litter(path.name)]


def _kind_of_file(path: Path) -> str:
    if image_extension(path):
        return "contours" if path.parent.is_dir() and is_contours(path) else "another image"
    if unread_format(path):
        return f"unread {path.suffix.lower()} file"
    if is_dicom(path):
        return "slice of another CT" if any(one.is_ct_slice for one in dicom_headers([path])) else "other DICOM"
    return "document" if is_document(path) else "other file"
