"""A trained network, and what it sees in one gland's region."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ..archive import read_archive
from ..volume import Grid, Volume
from .design import LEVELS, Output, inputs
from .unet import logits

BUILTIN_FILE = Path(__file__).parents[1] / "data" / "builtin.parotidseg"
PREFIX = "unet"
"""Of the network's arrays in a model file."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The probability of each `Output`, in the last axis, on the network's grid as it lies in the scan."""

    percent: np.ndarray
    """Whole numbers, which keep a cached case small."""
    grid: Grid

    def __getitem__(self, output: Output) -> Volume:
        return Volume(self.percent[..., output] / np.float32(100), self.grid)

    def volume_ml(self, output: Output) -> float:
        return float((self.percent[..., output] > 50).sum() * self.grid.voxel_ml)


@dataclass(frozen=True, eq=False)
class Network:
    layers: dict[str, np.ndarray]
    """As they are stored, at half precision."""
    scan_digests: tuple[str, ...]
    """Of the scans that it learned from."""

    @cached_property
    def _weights(self) -> dict[str, np.ndarray]:
        return {name: layer.astype(np.float32) for name, layer in self.layers.items()}

    def read(self, hu: Volume) -> Reading:
        """`hu` is sampled on `design.GRID`, laid into the scan."""
        return Reading(
            np.rint(50 + 50 * np.tanh(logits(self._weights, inputs(hu.array)) / 2)).astype(np.uint8), hu.grid
        )


def layer_shapes() -> dict[str, tuple[int, int]]:
    shapes, before = {}, inputs(np.zeros(1)).size
    for level, (channels, count) in enumerate(LEVELS):
        for n in range(count):
            shapes[f"down{level}_{n}"], before = (27 * before + 1, channels), channels
    for level, (channels, count) in reversed(list(enumerate(LEVELS[:-1]))):
        shapes[f"narrow{level}"], before = (before + 1, channels), channels
        shapes |= {f"up{level}_{n}": (27 * channels + 1, channels) for n in range(count)}
    return shapes | {"head": (before + 1, len(Output))}


@cache
def shipped_network() -> Network:
    description, arrays = read_archive(BUILTIN_FILE, f"{PREFIX}/")
    return Network(arrays, tuple(description["unet_scan_digests"]))
