"""Run `learners` in processes of their own. On macOS, faiss and scikit-learn in one process can crash it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager
from typing import Any

from ..errors import ParotidSegError
from ..progress import Progress
from ..workers import ONE_THREAD, end_with_parent
from . import Arrays

Learn = Callable[[Sequence[tuple[Any, ...]], Progress, str], list[Arrays]]
"""Calls `learners.fit_forest` with each tuple of arguments, reporting progress under the given step."""


def _fit_forest(arguments: tuple[Any, ...]) -> Arrays:
    from .learners import fit_forest

    return fit_forest(*arguments)


@contextmanager
def learner_processes(most: int) -> Iterator[Learn]:
    """Not joblib's shared workers, which may have loaded faiss for a batch."""
    from joblib import cpu_count
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(most, cpu_count()), initializer=end_with_parent, env=ONE_THREAD)

    def learn(jobs: Sequence[tuple[Any, ...]], progress: Progress, step: str) -> list[Arrays]:
        futures = [pool.submit(_fit_forest, arguments) for arguments in jobs]
        while waiting := wait(futures, timeout=0.2).not_done:
            progress(1 - len(waiting) / len(futures), step)
        return [future.result() for future in futures]

    try:
        yield learn
    except BrokenExecutor as error:
        raise ParotidSegError("the training process stopped unexpectedly; the machine may be out of memory") from error
    finally:
        pool.shutdown(kill_workers=True)
