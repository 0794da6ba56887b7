"""A trained model and its file."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import __version__
from .alignment.region import Region
from .alignment.template import Template
from .archive import FAULTS, read_archive, write_archive
from .errors import ParotidSegError
from .methods import Arrays, Predictor, method_named, nested, part
from .methods.space import Space
from .settings import Settings
from .volume import Grid, Volume, translation

FORMAT = "parotidseg-model"
FORMAT_VERSION = 1
BUILTIN_FILE = Path(__file__).parent / "data" / "builtin.parotidseg"


@dataclass(frozen=True)
class AtlasSummary:
    """What is usual in the atlas, each as a mean and a standard deviation."""

    cases: int
    glands: int
    log_volume_ml: tuple[float, float]
    median_hu: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    template: Template
    space: Space
    learned: Arrays
    atlas: AtlasSummary
    scan_digests: tuple[str, ...]
    """Checksums of the training scans' voxels, by which scoring refuses them."""

    @property
    def cut(self) -> float:
        return self.settings.cut or float(self.learned["cut"])

    @cached_property
    def _predict(self) -> Predictor:
        return method_named(self.settings.method).predictor(self.learned, self.space, self.settings)

    def probability(self, region: Region) -> Volume:
        """The probability of gland on the working grid, laid into the scan."""
        offset_mm = np.array([self.learned.get("offset", 0) * region.hu.grid.spacing_mm[2], 0, 0])
        grid = region.placed(self.space.grid).moved(translation(offset_mm))
        return Volume(self._predict(self.space.hu(region)), grid)

    def _arrays(self) -> Arrays:
        space = self.space
        geometry = {"index_to_world": space.grid.index_to_world, "voxel_mm": space.voxel_mm}
        return (
            nested("template", self.template.arrays())
            | nested("space", geometry | {"mean_shape": space.mean_shape})
            | nested("learned", self.learned)
        )

    def save(self, path: Path | str, *, private: bool = False) -> None:
        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "settings": asdict(self.settings),
            "atlas": asdict(self.atlas),
            "scan_digests": self.scan_digests,
        }
        write_archive(Path(path), description, self._arrays(), private=private)


def load_model(path: Path | str = BUILTIN_FILE) -> Model:
    """Open a model file, by default the built-in one."""
    if not Path(path).is_file():
        raise ParotidSegError(f"the model {path} is not a file; check the path")
    try:
        description, arrays = read_archive(Path(path))
        if description["format"] != FORMAT:
            raise ValueError(description["format"])
        if description["format_version"] > FORMAT_VERSION:
            raise ParotidSegError(f"the model {path} was made by a newer ParotidSeg; upgrade to use it")
        return _model(description, arrays)
    except FAULTS as error:
        raise ParotidSegError(
            f"cannot read the model {path}: it is damaged or not a ParotidSeg model; copy or train it again"
        ) from error


def _model(description: dict[str, Any], arrays: Arrays) -> Model:
    space = part("space", arrays)
    return Model(
        Settings(**description["settings"]),
        Template(**part("template", arrays)),
        Space(Grid(space["mean_shape"].shape, space["index_to_world"]), space["voxel_mm"], space["mean_shape"]),
        part("learned", arrays),
        AtlasSummary(**description["atlas"]),
        tuple(description["scan_digests"]),
    )
