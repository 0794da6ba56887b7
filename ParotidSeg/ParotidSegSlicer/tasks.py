"""Long work as generators, so that the window stays alive without threads, which starve in Slicer.

A task does a little work at each step and yields an event or None. Closing it cancels it.
"""

import logging
import shutil
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import qt
import slicer

from ParotidSegLib.errors import Cancelled, ParotidSegError
from ParotidSegLib.events import NoteEvent, ProgressEvent
from ParotidSegLib.files import discard, new_folder

T = TypeVar("T")
Event = ProgressEvent | NoteEvent
Task = Generator[Event | None, None, T]

STEP_INTERVAL_MS = 5
PRIVATE_PREFIX = "ParotidSeg-"


@contextmanager
def private_folder() -> Iterator[Path]:
    """A folder for patient data that only the user can read, deleted however the block ends."""
    parent = slicer.app.temporaryPath
    try:
        folder = new_folder(Path(parent), PRIVATE_PREFIX, private=True)
        try:
            yield folder
        finally:
            discard(folder)
            _delete_once_free(folder)
    except OSError as error:
        raise ParotidSegError(
            f"cannot use the temporary folder {parent}: {error.strerror or error}; "
            "free some space, or choose another folder in Slicer's settings under Modules"
        ) from error


def _delete_once_free(folder: Path, pause_ms: int = 250) -> None:
    """On Windows a virus scanner can hold a file for longer than the window may wait."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        qt.QTimer.singleShot(pause_ms, lambda: _delete_once_free(folder, min(2 * pause_ms, 60_000)))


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


def timer(parent: Any, interval_ms: int, on_time: Callable[[], None], *, once: bool = False) -> Any:
    """A stopped timer to start again and again. Slicer's `QTimer.singleShot` leaves a timer behind at each call."""
    made = qt.QTimer(parent)
    made.interval = interval_ms
    made.setSingleShot(once)
    made.connect("timeout()", on_time)
    return made


class Runner:
    """Runs one task at a time from the event loop, then calls either its `on_result` or its `on_error`, once."""

    def __init__(self, parent: Any, on_event: Callable[[Event], None] = lambda _: None) -> None:
        self._on_event = on_event
        self._timer = timer(parent, STEP_INTERVAL_MS, self._step)

    @property
    def busy(self) -> bool:
        return self._timer.active

    def start(self, task: Task[T], on_result: Callable[[T], None], on_error: Callable[[Exception], None]) -> None:
        self.cancel()
        self._task, self._on_result, self._on_error = task, on_result, on_error
        self._timer.start()

    def cancel(self) -> None:
        if self.busy:
            self._timer.stop()
            try:
                self._task.close()
            finally:
                self._on_error(Cancelled())

    def _step(self) -> None:
        try:
            event = next(self._task)
        except StopIteration as end:
            self._timer.stop()
            self._on_result(end.value)
        except Exception as error:
            if not isinstance(error, ParotidSegError):
                logging.exception("ParotidSeg failed")
            self._timer.stop()
            self._on_error(error)
        else:
            if event:
                self._on_event(event)
