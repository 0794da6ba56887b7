"""How long calls report progress."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Progress = Callable[[float, str], None]
"""Called with the fraction done and the name of the step. It may raise `Cancelled`."""
Notify = Callable[[str], None]
"""Called with each thing that the user should know of, such as a case that is left out."""
_Item = TypeVar("_Item")


def silent(fraction: float, step: str) -> None:
    """Report nothing."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that fills `start` to `end` of the whole."""
    return lambda fraction, step: progress(start + (end - start) * fraction, step)


def each(items: Sequence[_Item], progress: Progress, step: str) -> Iterator[_Item]:
    """The items, with a report before each."""
    for done, item in enumerate(items):
        progress(done / len(items), step)
        yield item
