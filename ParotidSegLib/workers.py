"""Spread work over the cores, and survive an item that crashes its process."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")
CRASHED = "the process working on it crashed; the file may be damaged, or too large for this machine's memory"


def end_with_parent() -> None:
    """Make this worker exit if the process that started it is killed, so that it writes nothing afterwards."""
    import psutil

    parent = psutil.Process(os.getppid())

    def watch() -> None:
        while parent.is_running() and os.getppid() == parent.pid:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_worker() -> None:
    os.environ.update(ONE_THREAD)  # joblib limits OpenMP and BLAS, but ITK would start a thread a core in each worker.
    end_with_parent()


def _keyed(function: Callable[[Item], Outcome], key: str, item: Item) -> tuple[str, Outcome]:
    return key, function(item)


def in_workers(
    function: Callable[[Item], Outcome], items: Mapping[str, Item], jobs: int | None = None
) -> Iterator[tuple[str, Outcome | None]]:
    """Each key with its outcome, as they finish; None if the item crashes its worker even when it runs alone."""
    from joblib import Parallel, cpu_count, delayed, parallel_config

    jobs = jobs or cpu_count()
    waiting, suspects = dict(items), 0
    while waiting:
        keys = list(waiting)[:1] if suspects else list(waiting)
        with parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker, idle_worker_timeout=3):
            # With one job joblib would work in this process, so two are started and one is fed at a time.
            # Without `max_nbytes` it would put large arrays, which may be a patient's, into temporary files.
            parallel = Parallel(
                max(jobs, 2), return_as="generator_unordered", batch_size=1, pre_dispatch=jobs, max_nbytes=None
            )
        try:
            for key, outcome in parallel(delayed(_keyed)(function, key, waiting[key]) for key in keys):
                del waiting[key]
                yield key, outcome
        except BrokenExecutor:
            if len(keys) > 1:
                suspects = jobs + 1
                continue
            del waiting[keys[0]]
            yield keys[0], None
        suspects = max(suspects - 1, 0)
