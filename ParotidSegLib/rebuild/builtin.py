"""Rebuild the built-in model: `python -m ParotidSegLib.rebuild.builtin ATLAS EXPERT SECOND --work FOLDER`.

The network learns from the clinics' contours, and then from the experts'. Run it again to resume.
"""

import argparse
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from ..atlas.folder import list_atlas
from ..atlas.prepared import prepare
from ..atlas.training import fit_model
from ..io.digests import scan_digest
from ..io.scan import read_scan
from ..model import About, Model
from ..network.reading import BUILTIN_FILE, Network
from ..settings import Settings
from .glands import OPENKBP_OFFSET, read_glands
from .torch_network import UNet
from .training import Schedule, train

_CLINICAL = Schedule(steps=4500, rate=0.005)
_EXPERT = Schedule(steps=250, rate=0.001)
_CUT = 0.42
"""The papers' methods' own. Training cannot choose it here, because the network has seen the cases and is too sure."""


@dataclass(frozen=True)
class Recipe:
    """The folders hold OpenKBP's cases under its names. `work` takes the checkpoints."""

    atlas: Path
    expert: Path
    second: Path
    work: Path

    @property
    def experts(self) -> list[str]:
        return _names(self.expert)

    @property
    def _clinical(self) -> list[str]:
        """No expert patient is among them, so that one network can start every fold of a cross-validation."""
        return [name for name in _names(self.atlas) if name not in self.experts]

    @cached_property
    def _pretrained(self) -> UNet:
        glands = [gland for name in self._clinical for gland in read_glands([self.atlas / name], OPENKBP_OFFSET)]
        return train(glands, _CLINICAL, self.work / "clinical.pt")

    def model(self, patients: Collection[str], checkpoint: str) -> Model:
        """A model that has learned from these expert patients, and from no other."""
        glands = [gland for name in patients for gland in read_glands([self.expert / name, self.second / name])]
        layers = train(glands, _EXPERT, self.work / checkpoint, start=self._pretrained).arrays()
        scans = [self.atlas / name for name in self._clinical] + [self.expert / name for name in patients]
        digests = tuple(sorted(scan_digest(read_scan(case / "img.nrrd")) for case in scans))
        network = Network({name: layer.astype(np.float16) for name, layer in layers.items()}, digests)
        cases = [prepare(case, "affine", network) for case in list_atlas(self.expert).cases if case.name in patients]
        model = fit_model(cases, Settings(), network=network)
        return replace(model, learned=model.learned | {"cut": np.array(_CUT)})

    def builtin(self) -> Model:
        """Expert patients who are not in the atlas are validation's, and stay unseen."""
        model = self.model([name for name in self.experts if name in _names(self.atlas)], "expert.pt")
        note = "Follows the consensus guideline (Brouwer et al. 2015)."
        return replace(model, about=About("ParotidSeg built-in", date.today().isoformat(), note))


def _names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", type=Path, help="what download-atlas writes")
    parser.add_argument("expert", type=Path, help="the cases with expert contours")
    parser.add_argument("second", type=Path, help="a second reading of some of those")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the checkpoints")
    Recipe(**vars(parser.parse_args())).builtin().save(BUILTIN_FILE)
