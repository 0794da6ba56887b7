"""A trained model and its file."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import __version__
from .alignment.region import Region
from .alignment.template import HEAD_GRID, REGION_GRID, SIDE_GRID, Template
from .archive import FAULTS, read_archive, write_archive
from .errors import ParotidSegError
from .methods import Arrays, Predictor, method_named, nested, part
from .methods.layout import Layout, layout_fault
from .methods.space import Space
from .network.reading import BUILTIN_FILE, PREFIX, Network, layer_shapes
from .settings import BEFORE_IT_EXISTED, Settings
from .volume import Grid, Volume, translation

FORMAT = "parotidseg-model"
FORMAT_VERSION = 2
"""Format 2 adds the network. A file of format 1 is a model without one."""
_SHARED_LAYOUT: Layout = {
    "template/head": HEAD_GRID.shape,
    "template/side": SIDE_GRID.shape,
    "template/gland": REGION_GRID.shape,
    "space/index_to_world": (4, 4),
    "space/voxel_mm": (3,),
    "space/mean_shape": ("z", "y", "x"),
}


@dataclass(frozen=True)
class AtlasSummary:
    """What is usual in the atlas, each as a mean and a standard deviation."""

    cases: int
    glands: int
    log_volume_ml: tuple[float, float]
    median_hu: tuple[float, float]


@dataclass(frozen=True)
class About:
    """What a model's maker says of it. It is no part of the identity."""

    name: str = ""
    date: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    template: Template
    space: Space
    learned: Arrays
    atlas: AtlasSummary
    about: About = field(default=About(), kw_only=True)
    scan_digests: tuple[str, ...]
    """Checksums of the training scans' voxels, by which scoring refuses them."""
    network: Network | None = None
    """The one that it started from. A model without one leaves the skin and the review to the built-in model's."""

    def has_seen(self, scan_digest: str) -> bool:
        return scan_digest in self.scan_digests + (self.network.scan_digests if self.network else ())

    @property
    def cut(self) -> float:
        return self.settings.cut or float(self.learned["cut"])

    def with_cut(self, cut: float) -> "Model":
        """The same model under another cut, on which no training depends. 0 gives back the method's own."""
        return replace(self, settings=replace(self.settings, cut=cut))

    @cached_property
    def identity(self) -> str:
        """A short checksum of all that decides the contours. Neither saving nor a setting added later changes it."""
        settings = {
            name: float(value) if type(value) is int else value
            for name, value in (self.settings.in_effect | {"cut": self.cut}).items()
            if (name, value) not in BEFORE_IT_EXISTED.items()
        }
        checksum = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        for name, array in sorted(self._arrays().items()):
            checksum.update(f"{name}{array.dtype.str}{array.shape}".encode())
            checksum.update(np.ascontiguousarray(array).data)
        return checksum.hexdigest()[:12]

    @cached_property
    def _predict(self) -> Predictor:
        return method_named(self.settings.method).predictor(self.learned, self.space, self.settings)

    def probabilities(self, region: Region) -> tuple[Volume, Volume]:
        """The two maps of an `Estimate`, laid into the scan."""
        offset_mm = np.array([self.learned.get("offset", 0) * region.hu.grid.spacing_mm[2], 0, 0])
        grid = region.placed(self.space.grid).moved(translation(offset_mm))
        final, unguided = self._predict(region)
        return Volume(final, grid), Volume(unguided, grid)

    def _arrays(self) -> Arrays:
        space = self.space
        geometry = {"index_to_world": space.grid.index_to_world, "voxel_mm": space.voxel_mm}
        return (
            nested("template", self.template.arrays())
            | nested("space", geometry | {"mean_shape": space.mean_shape})
            | nested("learned", self.learned)
            | nested(PREFIX, self.network.layers if self.network else {})
        )

    def save(self, path: Path | str, *, private: bool = False) -> None:
        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "about": asdict(self.about),
            "settings": asdict(self.settings),
            "resolved": {"cut": self.cut, "working_voxel_zyx_mm": self.space.grid.spacing_mm.tolist()},
            "atlas": asdict(self.atlas),
            "scan_digests": self.scan_digests,
            "unet_scan_digests": self.network.scan_digests if self.network else (),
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
        if description["format_version"] <= FORMAT_VERSION:
            return replace(_model(description, arrays), about=About(**description.get("about", {})))
    except (ParotidSegError, *FAULTS) as error:
        fault = error if isinstance(error, ParotidSegError) else "it is damaged or not a ParotidSeg model"
        raise ParotidSegError(f"cannot read the model {path}: {fault}; copy or train it again") from error
    raise ParotidSegError(f"the model {path} was made by a newer ParotidSeg; upgrade to use it")


def _model(description: dict[str, Any], arrays: Arrays) -> Model:
    settings = Settings.stated(description["settings"])
    layout = _SHARED_LAYOUT | (nested(PREFIX, dict(layer_shapes())) if settings.uses_network else {})
    _check({name: array for name, array in arrays.items() if not name.startswith("learned/")}, layout)
    geometry, learned = part("space", arrays), part("learned", arrays)
    mean_shape = geometry["mean_shape"]
    space = Space(Grid(mean_shape.shape, geometry["index_to_world"]), geometry["voxel_mm"], mean_shape)
    _check(nested("learned", learned), nested("learned", method_named(settings.method).layout(space, settings)))
    template, atlas = Template(**part("template", arrays)), AtlasSummary(**description["atlas"])
    network = Network(part(PREFIX, arrays), tuple(description["unet_scan_digests"])) if settings.uses_network else None
    return Model(settings, template, space, learned, atlas, tuple(description["scan_digests"]), network)


def _check(arrays: Arrays, layout: Layout) -> None:
    if fault := layout_fault(arrays, layout):
        raise ParotidSegError(fault)
