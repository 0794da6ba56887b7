"""Finding the cases of an atlas folder, without reading them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import ParotidSegError
from ..io.file_roles import is_only_contours, side_by_side
from ..io.images.image_file import with_voxel_files
from ..io.listing import entries, files_under, image_extension, is_dicom, is_document, stem, unique_names
from ..io.structures.names_file import read_names
from ..sides import Side
from . import nnunet


@dataclass(frozen=True)
class AtlasCase:
    name: str
    files: tuple[Path, ...]
    """Every file that its content depends on."""
    names: Mapping[Side, str]
    """The structures that are named outright."""
    path: Path
    """Its folder or, where it shares a folder with other cases, its image."""


def find_cases(folder: Path, names: Mapping[Side, str] | None = None) -> list[AtlasCase]:
    """The cases by name. Names in a case's own file come before `names`, and those before the atlas's file."""
    folder = Path(folder)
    if not folder.is_dir():
        raise ParotidSegError(f"the atlas {folder} is not a folder; check the path")
    cases = list_cases(folder, {**read_names(folder), **(names or {})})
    if not cases:
        raise ParotidSegError(f"the atlas {folder} is empty: it has no cases; give each contoured CT a sub-folder")
    return cases


def list_cases(folder: Path, names: dict[Side, str]) -> list[AtlasCase]:
    files, folders = entries(folder)
    cases = []
    if nnunet.is_dataset(folder):
        cases += _nnunet_cases(folder, names)
        folders = [path for path in folders if path.name not in nnunet.FOLDERS]
    for path in folders:
        own_names = names | read_names(path)
        if nnunet.is_dataset(path):
            cases += _nnunet_cases(path, own_names)
        elif not is_only_contours(path):
            cases += _folder_case(path, files_under(path, [folder]), own_names)

    groups = side_by_side([path for path in files if image_extension(path)])
    has_dicom = any(map(is_dicom, files))
    if not cases and len(groups) + has_dicom == 1 and not any(groups.values()):
        return _folder_case(folder, files_under(folder), names)  # The folder is itself a case.
    legend = [path for path in files if path.name == nnunet.DESCRIPTION and not nnunet.is_dataset(folder)]
    for image, companions in groups.items():
        cases.append(AtlasCase(stem(image), tuple(with_voxel_files([image, *companions, *legend])), names, image))
    if has_dicom:
        cases += _folder_case(folder, [path for path in files if is_dicom(path)], names)

    unique = unique_names([(case.name, case.path.name if case.path.is_file() else case.name) for case in cases])
    return sorted(
        (replace(case, name=name) for case, name in zip(cases, unique, strict=True)), key=lambda case: case.name
    )


def _folder_case(folder: Path, files: list[Path], names: dict[Side, str]) -> list[AtlasCase]:
    content = [path for path in files if not is_document(path)]
    legend = [path for path in files if path.name == nnunet.DESCRIPTION]
    path = folder if folder.name not in ("", "..") else folder.resolve()
    return [AtlasCase(path.name, tuple(with_voxel_files(content + legend)), names, folder)] if content else []


def _nnunet_cases(folder: Path, names: dict[Side, str]) -> list[AtlasCase]:
    return [
        AtlasCase(name, tuple(with_voxel_files([image, *labels, folder / nnunet.DESCRIPTION])), names, image)
        for name, image, labels in nnunet.training_pairs(folder)
    ]
