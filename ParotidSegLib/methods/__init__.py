"""The ways from an aligned region to the probability of gland. Each is a module of the shape of `Method`."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

import numpy as np

from ..progress import Progress
from ..settings import Settings
from .layout import Layout

if TYPE_CHECKING:
    from .space import Example, Space

Arrays = dict[str, np.ndarray]
Predictor = Callable[[np.ndarray], np.ndarray]
"""From HU on the working grid to the probability of gland on it."""
_Item = TypeVar("_Item")


class Method(Protocol):
    def train(self, examples: "Sequence[Example]", space: "Space", settings: Settings, progress: Progress) -> Arrays:
        """What the method learns. The array named `cut` is the probability above which a voxel is gland."""

    def layout(self, space: "Space", settings: Settings) -> Layout:
        """The arrays that `train` returns."""

    def predictor(self, arrays: Arrays, space: "Space", settings: Settings) -> Predictor: ...


def method_named(name: str) -> Method:
    """Imported late: the methods load faiss, which the process that runs `learners` must not."""
    return cast(Method, import_module(f"{__name__}.{name}.method"))


def nested(prefix: str, arrays: dict[str, _Item]) -> dict[str, _Item]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """The reverse of `nested`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
