"""Finding the scans of a batch."""

from pathlib import Path

from ..errors import ParotidSegError
from ..io.file_roles import is_only_contours, side_by_side
from ..io.images.image_file import image_files, with_voxel_files
from ..io.listing import entries, files_under, image_extension, is_dicom, is_document, stem, unique_names


def find_scans(folder: Path, exclude: Path | None = None) -> dict[str, Path]:
    """The path to give `read_scan` for each case, by name. `exclude` is the output folder."""
    folder = Path(folder)
    files, folders = entries(folder)
    skip = [folder] if exclude is None else [folder, exclude]
    paths = list(side_by_side([path for path in files if image_extension(path)]))
    paths += [path for path in folders if not is_only_contours(path) and _may_hold_scan(path, skip)]
    series = []
    if loose := [path for path in files if is_dicom(path)]:
        # Giving the folder would take in the other cases too, so beside those a series goes by one of its files.
        series = _one_file_a_series(loose) if paths else [folder]
    named = paths + [folder.resolve()] * len(series)
    names = unique_names([(path.name if path.is_dir() else stem(path), path.name) for path in named])
    cases = dict(zip(names, paths + series, strict=True))
    if not cases:
        raise ParotidSegError(
            f"{folder} holds no scans; give a folder of image files, or of sub-folders with one CT each"
        )
    return dict(sorted(cases.items()))


def input_files(path: Path, exclude: Path | None = None) -> list[Path]:
    """Every file that the scan at `path` may be read from, outside the output folder `exclude`."""
    path = Path(path)
    if image_extension(path) and not path.is_dir():
        return image_files(path)
    files = (
        files_under(path, [exclude] if exclude and exclude != path else [])
        if path.is_dir()
        else entries(path.parent)[0]
    )
    return with_voxel_files([file for file in files if not is_document(file)])


def _may_hold_scan(folder: Path, skip: list[Path]) -> bool:
    try:
        return any(not is_document(file) and not is_only_contours(file) for file in files_under(folder, skip))
    except ParotidSegError:
        return True  # It fails as a case of its own, and the batch goes on.


def _one_file_a_series(files: list[Path]) -> list[Path]:
    from ..io.dicom.file import read_header

    series = {}
    for path in files:
        try:
            header = read_header(path)
        except ParotidSegError:
            return [path]
        if header.is_ct_slice:
            series[header.series_uid] = path
    return list(series.values())
