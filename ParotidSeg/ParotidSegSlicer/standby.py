"""A worker that is started before its command is known, because importing the library takes half of a run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ParotidSegLib.errors import ParotidSegError

from .command import start_command
from .process import ChildPython
from .tasks import private_folder
from .worker import WAIT


@dataclass(frozen=True)
class Waiting:
    folder: Path
    child: ChildPython


class Standby:
    """Keeps at most one worker waiting. Each runs a single command, so no patient's data outlasts a run."""

    def __init__(self) -> None:
        self._waiting: Waiting | None = None
        self._stack = ExitStack()

    def start(self) -> None:
        with suppress(ParotidSegError):  # `take` meets the fault again, when there is a run to report it for.
            self._start()

    def stop(self) -> None:
        self._waiting = None
        self._stack.close()

    @contextmanager
    def take(self) -> Iterator[Waiting]:
        """The waiting worker or a new one. It and its folder go when the block ends."""
        waiting, self._waiting = self._start(), None
        with self._stack.pop_all():
            yield waiting

    def _start(self) -> Waiting:
        if not (self._waiting and self._waiting.child.is_running and self._waiting.folder.is_dir()):
            self.stop()
            with ExitStack() as stack:
                folder = stack.enter_context(private_folder())
                self._waiting = Waiting(folder, stack.enter_context(start_command([WAIT], folder)))
                self._stack = stack.pop_all()
        return self._waiting
