"""A child Python process that is read without blocking, and stopped with everything that it started."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ParotidSegLib.errors import ParotidSegError

TIDY_UP_S = 0.5
"""From asking to killing: enough to remove a half-written file, and short enough for Cancel to feel prompt."""


class ChildPython:
    """Slicer's Python, run with `arguments` and with `folder` for its temporary files. Call `close` in the end.

    `stdout` and `stderr` collect what it writes; the caller may delete what it has used.
    """

    def __init__(self, arguments: Sequence[str | Path], folder: Path) -> None:
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "JOBLIB_TEMP_FOLDER"), str(folder))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **temporary, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
                start_new_session=True,  # PythonSlicer is a launcher: only its process group reaches the real Python.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise ParotidSegError(f"cannot start Slicer's Python, {sys.executable}: {error.strerror}") from error
        self.stdout, self.stderr = bytearray(), bytearray()
        assert self._process.stdout and self._process.stderr
        self._pipes = {self._process.stdout: self.stdout, self._process.stderr: self.stderr}
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)

    @property
    def exit_code(self) -> int:
        return self._process.returncode

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def last_words(self) -> str:
        """The end of `stderr`, for an error message."""
        return "\n".join(self.stderr.decode(errors="replace").strip().splitlines()[-6:])

    def send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError):  # It has ended, which `polls` finds.
            self._process.stdin.write(f"{line}\n".encode())

    def polls(self) -> Iterator[None]:
        """Collect the output at each step, until the process has ended."""
        running = True
        while running:
            running = self.is_running
            self._read()
            yield

    def close(self) -> None:
        if sys.platform == "win32":
            assert self._process.stdin
            self._process.stdin.close()  # Windows has no signal that asks, so the worker watches this pipe.
            self._let_it_end()
            if self.is_running:
                command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(command, input=b"", capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
        else:
            with suppress(ProcessLookupError, PermissionError):  # Both mean that the group has ended.
                os.killpg(self._process.pid, signal.SIGTERM)
                self._let_it_end()
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.__exit__(None, None, None)  # Close the pipes and reap the process.

    def _let_it_end(self) -> None:
        deadline = time.monotonic() + TIDY_UP_S
        while self._read() and time.monotonic() < deadline:
            time.sleep(0.005)

    def _read(self) -> bool:
        """Collect what is waiting, and say whether any process still holds a pipe open."""
        still_open = False
        for pipe, collected in self._pipes.items():
            data = pipe.read()  # None when nothing is waiting, empty at the end
            collected += data or b""
            still_open |= data != b""
        return still_open
