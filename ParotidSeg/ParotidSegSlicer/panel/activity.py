"""The panel's one running job: its progress, its Cancel button and its last message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt

from ParotidSegLib.errors import Cancelled, ParotidSegError

from .. import installer
from ..tasks import Event, Job, T, Task
from . import controls


def sentence(error: Exception) -> str:
    if isinstance(error, Cancelled):
        return "Cancelled."
    if not isinstance(error, ParotidSegError):
        return f"Unexpected {type(error).__name__}: {error}. Slicer's error log has the details."
    return str(error)[:1].upper() + str(error)[1:]


class Activity:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._job: Job | None = None
        self.widget = qt.QWidget()
        self.bar = qt.QProgressBar()
        self.cancel_button = controls.button("Cancel", "Stop, and leave the scene as it is.", self.cancel)
        self._progress_row = controls.row(self.bar, self.cancel_button)
        self.status = controls.label()
        self.notes = qt.QPlainTextEdit()
        self.notes.readOnly = True
        self.notes.setFixedHeight(70)
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._progress_row, self.status, self.notes):
            layout.addWidget(widget)
            widget.hide()

    @property
    def busy(self) -> bool:
        return bool(self._job and self._job.running)

    @contextmanager
    def under(self, layout: Any) -> Iterator[None]:
        """Move to the section whose button was clicked, and show there what the block refuses."""
        layout.addWidget(self.widget)
        self.notes.clear()
        self.notes.hide()
        self.say("")
        try:
            yield
        except ParotidSegError as error:
            self.fail(error)

    def say(self, text: str, *, alarming: bool = False) -> None:
        self.status.text = text
        self.status.styleSheet = "color: #d9362b; font-weight: bold" if alarming else ""
        self.status.visible = bool(text)

    def fail(self, error: Exception) -> None:
        self.say(sentence(error), alarming=not isinstance(error, Cancelled))

    def start(
        self, task: Task[T], on_result: Callable[[T], None], on_error: Callable[[Exception], None] | None = None
    ) -> None:
        """Run a task, first installing any missing packages if the user agrees."""
        if missing := installer.missing_packages():
            if not controls.ask(
                f"ParotidSeg needs these Python packages: {', '.join(missing)}.\n\n"
                "Download them from PyPI and install them into Slicer now? Slicer's own packages stay as they are."
            ):
                installer.require_packages("click again to install them")
            task = _after_installing(task)

        def ending(callback: Callable[[Any], None]) -> Callable[[Any], None]:
            def end(outcome: Any) -> None:
                self._progress_row.hide()
                self._on_change()
                callback(outcome)

            return end

        self._job = Job(task, self._show, ending(on_result), ending(on_error or self.fail))
        self._show({"progress": 0, "step": "Starting"})
        self._progress_row.show()
        self._on_change()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def _show(self, event: Event) -> None:
        if "note" in event:
            self.notes.appendPlainText(event["note"])
            self.notes.show()
        else:
            self.bar.value = round(100 * event["progress"])
            self.say(event["step"])


def _after_installing(task: Task[T]) -> Task[T]:
    yield from installer.install_packages()
    return (yield from task)
