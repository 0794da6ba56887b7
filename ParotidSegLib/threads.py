"""Spread numerical work over the cores within one process. NumPy, SciPy and faiss let other threads run meanwhile."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from .progress import Progress, each, silent

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")
_MOST_THREADS = 8
"""More would mostly wait for the interpreter, each with its own arrays in memory."""
_NAME = "ParotidSeg"


def in_threads(
    function: Callable[[_Item], _Outcome], items: Sequence[_Item], progress: Progress = silent, step: str = ""
) -> list[_Outcome]:
    """The outcomes in order, or the first item's error. Only the calling thread reports progress, which may cancel.

    Where the cores are taken already, as in a batch's worker, the items are done one by one.
    """
    is_taken = os.environ.get("OMP_NUM_THREADS") == "1" or threading.current_thread().name.startswith(_NAME)
    cores = 1 if is_taken else os.cpu_count() or 1
    if (count := min(cores, len(items), _MOST_THREADS)) < 2:
        return [function(item) for item in each(items, progress, step)]
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()
    with libraries.limit(limits=1, user_api="blas"), libraries.limit(limits=cores // count, user_api="openmp"):
        # OpenMP's limit holds only for the thread that sets it.
        pool = ThreadPoolExecutor(count, _NAME, lambda: libraries.limit(limits=cores // count, user_api="openmp"))
        try:
            futures = [pool.submit(function, item) for item in items]
            return [future.result() for future in each(futures, progress, step)]
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(function: Callable[[_Item], _Outcome], item: _Item) -> Iterator[Future[_Outcome]]:
    """Run one call beside the block, which ends only when the call has."""
    with ThreadPoolExecutor(1, _NAME) as pool:
        yield pool.submit(function, item)
