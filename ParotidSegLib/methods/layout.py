"""The arrays that a model must hold, so that a faulty file is refused when it is opened."""

from collections.abc import Mapping

import numpy as np

Layout = dict[str, tuple[int | str, ...]]
"""The shape of each array. A word stands for a length from 1 that is the same wherever the word occurs.

Once a word has occurred, `word+1` stands for one more.
"""


def layout_fault(arrays: Mapping[str, np.ndarray], layout: Layout) -> str | None:
    """The first way in which the arrays depart from the layout, in words."""
    lengths: dict[str, int] = {}
    for name, sizes in layout.items():
        if name not in arrays:
            return f"it lacks the array {name}"
        array = arrays[name]
        if array.dtype.kind not in "fiu":
            return f"its array {name} does not hold numbers"
        if array.ndim == len(sizes) and array.size:
            for size, length in zip(sizes, array.shape, strict=True):
                if isinstance(size, str) and size not in lengths:
                    lengths |= {size: length, f"{size}+1": length + 1}
        expected = tuple(lengths.get(size, "n") if isinstance(size, str) else size for size in sizes)
        if array.shape != expected:
            return f"its array {name} has the shape {_text(array.shape)}, not {_text(expected)}"
    return next((f"it holds the unknown array {name}" for name in arrays if name not in layout), None)


def _text(shape: tuple[int | str, ...]) -> str:
    return f"({', '.join(map(str, shape))})"
