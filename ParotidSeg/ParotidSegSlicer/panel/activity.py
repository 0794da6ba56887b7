"""The panel's one running job: its progress, its Cancel button and its last message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt

from ParotidSegLib.errors import Cancelled, ParotidSegError

from .. import installer
from ..tasks import Event, Runner, T, Task
from . import controls


def sentence(error: Exception | str) -> str:
    if isinstance(error, Cancelled):
        return "Cancelled."
    if not isinstance(error, ParotidSegError | str):
        return f"Unexpected {type(error).__name__}: {error}. Slicer's error log has the details."
    return str(error)[:1].upper() + str(error)[1:]


class Activity:
    """It lies between the sections and never in one, where folding would hide it, and so would a move to another."""

    def __init__(self, panel_layout: Any, on_change: Callable[[], None]) -> None:
        self._panel_layout, self._on_change = panel_layout, on_change
        self.widget = qt.QWidget()
        panel_layout.addWidget(self.widget)
        self._runner = Runner(self.widget, self._show)
        self.bar = qt.QProgressBar()
        self.cancel_button = controls.button("Cancel", "Stop, and leave the scene as it is.", self.cancel)
        self._progress_row = controls.row(self.bar, self.cancel_button)
        self.status = controls.label()
        self.notes = controls.text_box()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(9, 0, 9, 0)
        for widget in (self._progress_row, self.status, self.notes):
            layout.addWidget(widget)
            widget.hide()

    @property
    def busy(self) -> bool:
        return self._runner.busy

    @contextmanager
    def under(self, box: Any) -> Iterator[None]:
        """Move below the section whose button was clicked, and show there what the block refuses."""
        self._panel_layout.removeWidget(self.widget)
        self._panel_layout.insertWidget(self._panel_layout.indexOf(box) + 1, self.widget)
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

        self._runner.start(task, ending(on_result), ending(on_error or self.fail))
        self._show({"progress": 0, "step": "Starting"})
        self._progress_row.show()
        self._on_change()

    def cancel(self) -> None:
        self._runner.cancel()

    def _show(self, event: Event) -> None:
        if "note" in event:
            self.notes.appendPlainText(sentence(event["note"]))
            self.notes.show()
        else:
            self.bar.value = round(100 * event["progress"])
            self.say(event["step"])


def _after_installing(task: Task[T]) -> Task[T]:
    yield from installer.install_packages()
    return (yield from task)
