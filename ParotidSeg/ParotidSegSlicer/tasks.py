"""Long work as generators, so that the window stays alive without threads, which starve in Slicer.

A task does a little work at each step and yields an event or None. Closing it cancels it.
"""

import logging
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import qt
import slicer

from ParotidSegLib.errors import Cancelled, ParotidSegError

T = TypeVar("T")
Event = dict[str, Any]  # {"progress": 0..1, "step": text} or {"note": text}, as the command sends them
Task = Generator[Event | None, None, T]

STEP_INTERVAL_MS = 5


@contextmanager
def private_folder() -> Iterator[Path]:
    """A folder for patient data that only the user can read, deleted however the block ends."""
    parent = slicer.app.temporaryPath
    try:
        with tempfile.TemporaryDirectory(prefix="ParotidSeg-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise ParotidSegError(
            f"cannot use the temporary folder {parent}: {error.strerror or error}; "
            "free some space, or choose another folder in Slicer's settings under Modules"
        ) from error


def guarded(task: Task[T], check: Callable[[], None]) -> Task[T]:
    """Call `check`, which raises to stop the task, before each step."""
    with closing(task):
        while True:
            check()
            try:
                event = next(task)
            except StopIteration as end:
                return end.value
            yield event


def wait(task: Task[T], on_event: Callable[[Event], None]) -> T:
    """Run a task to its end and return its result. The window keeps responding."""
    with closing(task):
        while True:
            try:
                event = next(task)
            except StopIteration as end:
                return end.value
            if event:
                on_event(event)
            slicer.app.processEvents()
            time.sleep(STEP_INTERVAL_MS / 1000)


class Job:
    """Runs a task from the event loop, then calls either `on_result` or `on_error`, once."""

    def __init__(
        self,
        task: Task[T],
        on_event: Callable[[Event], None],
        on_result: Callable[[T], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._task, self._on_event, self._on_result, self._on_error = task, on_event, on_result, on_error
        self.running = True
        qt.QTimer.singleShot(0, self._step)

    def cancel(self) -> None:
        if self.running:
            self.running = False
            self._task.close()
            self._on_error(Cancelled())

    def _step(self) -> None:
        if not self.running:
            return
        try:
            event = next(self._task)
        except StopIteration as end:
            self.running = False
            self._on_result(end.value)
        except Exception as error:
            if not isinstance(error, ParotidSegError):
                logging.exception("ParotidSeg failed")
            self.running = False
            self._on_error(error)
        else:
            qt.QTimer.singleShot(STEP_INTERVAL_MS, self._step)
            if event:
                self._on_event(event)
