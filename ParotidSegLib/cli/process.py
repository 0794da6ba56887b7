"""Savings that only a command may make, because it has its process to itself. Importing is half of a short run."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's own 700, importing spends a tenth of its time looking for garbage."""


@contextmanager
def quick_process(*, downloads: bool) -> Iterator[None]:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches all that was imported for garbage before it exits
    # OpenBLAS's idle threads otherwise spin for 2^28 cycles, on the cores that our own threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # pydicom imports this if it can, only to download its own sample files.
    unwanted = set() if downloads else {"requests"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(unwanted))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unwanted:
            del sys.modules[name]
