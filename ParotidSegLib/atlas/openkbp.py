"""Build the public atlas from OpenKBP's published files. This is the only code that uses the network."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pooch

from ..errors import ParotidSegError
from ..files import atomic, discard
from ..io.images.image_file import write_image
from ..progress import Progress, silent
from ..sides import Side
from ..volume import AIR_HU, Grid, Volume

SOURCE_URL = "https://raw.githubusercontent.com/ababier/open-kbp/ce625e62f3b04203f22bd9d1634f3e8fb0245e46/"
CHECKSUMS_FILE = Path(__file__).parents[1] / "data" / "openkbp-sha256.txt"
_FOLDERS = {"atlas": "train-pats", "validation": "validation-pats"}
_SHAPE = (128, 128, 128)


def download_atlas(
    folder: Path, part: str = "atlas", *, cases: int | None = None, url: str | None = None, progress: Progress = silent
) -> list[Path]:
    """Fetch the first `cases` patients of a part. Cases and files that are already there are not fetched again."""
    downloads = pooch.create(folder / ".download", url or SOURCE_URL, retry_if_failed=2)
    downloads.load_registry(CHECKSUMS_FILE)
    pooch.get_logger().setLevel("ERROR")
    patients = defaultdict(list)
    for file in downloads.registry:
        _, published_part, patient, _ = file.split("/")
        if published_part == _FOLDERS[part]:
            patients[folder / f"pt_{int(patient.removeprefix('pt_')):03}"].append(file)
    wanted = sorted(patients)[:cases]
    for number, case in enumerate(wanted):
        progress(number / len(wanted), f"Downloading {len(wanted)} cases")
        if not case.exists():
            _convert({Path(file).stem: _fetch(downloads, file) for file in patients[case]}, case)
    discard(downloads.abspath)
    return wanted


def _fetch(downloads: pooch.Pooch, file: str) -> str:
    try:
        return downloads.fetch(file)
    except OSError as error:
        raise ParotidSegError(f"cannot download {file}: {error}; run the same command again to resume") from error
    except ValueError as error:
        raise ParotidSegError(f"cannot use {file}: it has the wrong checksum, or the URL is not valid") from error


def _convert(files: dict[str, str], case: Path) -> None:
    """The published arrays are sparse, hold HU + 1000, and have axes that run posterior, left and inferior."""
    posterior_mm, left_mm, superior_mm = np.loadtxt(files["voxel_dimensions"])
    grid = Grid(_SHAPE, np.diag([left_mm, posterior_mm, superior_mm, 1])[:, [2, 1, 0, 3]])

    def write(path: Path, name: str, values: np.ndarray | int, background: np.generic) -> None:
        array = np.full(_SHAPE, background)
        array.flat[np.loadtxt(files[name], int, delimiter=",", skiprows=1, usecols=0)] = values
        write_image(path, Volume(array.transpose(2, 0, 1)[::-1], grid))

    with atomic(case) as partial:
        stored = np.loadtxt(files["ct"], delimiter=",", skiprows=1, usecols=1)
        write(partial / "img.nrrd", "ct", np.rint(np.clip(stored, 0, 4095)) + AIR_HU, np.int16(AIR_HU))
        for side in Side:
            if (name := f"{side.word.title()}Parotid") in files:
                write(partial / "structures" / f"{side.structure_name}.nrrd", name, 1, np.uint8(0))
