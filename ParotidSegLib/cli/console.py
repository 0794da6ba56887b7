"""How a command speaks: to a person, or as JSON lines to a program such as the Slicer module."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, TextIO

from ..events import ErrorEvent, NoteEvent, ProgressEvent


def _say(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


class Console:
    def __init__(self) -> None:
        self._bar: Any = None

    def progress(self, fraction: float, step: str) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=1.0, leave=False, bar_format="{percentage:3.0f}%|{bar:24}| {elapsed} {desc}")
        self._bar.n = min(fraction, 1.0)
        self._bar.set_description_str(step)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def note(self, text: str) -> None:
        self._clear()
        _say(text, sys.stderr)

    def error(self, error: Exception) -> None:
        self.note(f"parotidseg: {error}")

    def result(self, values: Mapping[str, Any], text: str) -> None:
        self._clear()
        _say(text, sys.stdout)


class EventConsole(Console):
    def __init__(self) -> None:
        super().__init__()
        self._send({"pid": os.getpid()})

    def _send(self, event: Mapping[str, Any]) -> None:
        print(json.dumps(event, default=str), flush=True)

    def progress(self, fraction: float, step: str) -> None:
        self._send(ProgressEvent(progress=round(fraction, 3), step=step))

    def note(self, text: str) -> None:
        self._send(NoteEvent(note=text))

    def error(self, error: Exception) -> None:
        self._send(ErrorEvent(error=str(error), kind=type(error).__name__))

    def result(self, values: Mapping[str, Any], text: str) -> None:
        self._send({"result": values})
