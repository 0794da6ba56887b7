"""Finding and reading the cases of an atlas folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from ..errors import ParotidSegError
from ..sides import Side
from .scan import Scan, read_scan


@dataclass(frozen=True)
class AtlasCase:
    name: str
    files: tuple[Path, ...]
    names: Mapping[Side, str]


@dataclass(frozen=True)
class ContouredCase:
    scan: Scan
    masks: dict[Side, sitk.Image]
    structures: dict[Side, str]
    problems: tuple[str, ...]
    patient_key: str | None


def find_cases(folder: Path, names: Mapping[Side, str] | None = None) -> list[AtlasCase]:
    cases = [
        AtlasCase(image.parent.name, (image, *sorted(image.parent.glob("structures/*"))), dict(names or {}))
        for image in sorted(Path(folder).glob("*/img.nrrd"))
    ]
    if not cases:
        raise ParotidSegError(f"the atlas {folder} has no cases")
    return cases


def read_case(case: AtlasCase) -> ContouredCase:
    found = {side: file for side in Side for file in case.files if file.stem == side.structure_name}
    masks = {side: sitk.ReadImage(file) != 0 for side, file in found.items()}
    return ContouredCase(read_scan(case.files[0]), masks, {side: file.stem for side, file in found.items()}, (), None)
