"""Spread numerical work over the cores within one process. NumPy, SciPy and faiss let other threads run meanwhile."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

from .progress import Progress, each, silent

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")
_MOST_THREADS = 8
"""More would mostly wait for the interpreter, each with its own arrays in memory."""
_cores_taken = threading.Lock()
"""By one call at a time, whose limits on the libraries hold for the whole process."""


def in_threads(
    function: Callable[[_Item], _Outcome], items: Sequence[_Item], progress: Progress = silent, step: str = ""
) -> list[_Outcome]:
    """The outcomes in order, or the first item's error. Only the calling thread reports progress, which may cancel.

    Where the cores are taken already, as by another call or in a batch's worker, the items are done one by one.
    """
    cores = _cores()
    if (count := min(cores, len(items), _MOST_THREADS)) < 2 or not _cores_taken.acquire(blocking=False):
        return [function(item) for item in each(items, progress, step)]
    with ExitStack() as stack:
        stack.callback(_cores_taken.release)
        from threadpoolctl import ThreadpoolController

        libraries = ThreadpoolController()
        share_openmp = partial(libraries.limit, limits=cores // count, user_api="openmp")
        stack.enter_context(libraries.limit(limits=1, user_api="blas"))
        stack.enter_context(share_openmp())
        pool = ThreadPoolExecutor(count, initializer=share_openmp)  # That limit holds only for the thread that sets it.
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = [pool.submit(function, item) for item in items]
        return [future.result() for future in each(futures, progress, step)]


def _cores() -> int:
    """Those that the process may use, and no more than the user allows OpenMP."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(allowed)) if allowed.isdecimal() else cores


@contextmanager
def meanwhile(function: Callable[[_Item], _Outcome], item: _Item) -> Iterator[Future[_Outcome]]:
    """Run one call beside the block, which ends only when the call has."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(function, item)
