"""The ways from an aligned region to the probability of gland. Each is a module of the shape of `Method`."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from ..progress import Progress
from ..settings import Settings
from .layout import Layout

if TYPE_CHECKING:
    from ..alignment.region import Region
    from .space import Example, Space

Arrays = dict[str, np.ndarray]
VOTE_CUT = 0.4
"""Where an atlas's votes are cut to judge a contour by them. Below a half, because they are blurred."""
_Item = TypeVar("_Item")


class Estimate(NamedTuple):
    """Two probabilities of gland on the working grid."""

    final: np.ndarray
    unguided: np.ndarray
    """What the atlas says without the network, so that each can be checked against the other."""


Predictor = Callable[["Region"], Estimate]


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
