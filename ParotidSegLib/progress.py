"""How long calls report progress."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and the name of the step. It may raise `Cancelled`."""


def silent(fraction: float, step: str) -> None:
    """Report nothing."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that fills `start` to `end` of the whole."""
    return lambda fraction, step: progress(start + (end - start) * fraction, step)
