"""Running the library's command in a child process. Slicer's own process never computes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.events import ErrorEvent, error_of
from ParotidSegLib.files import clear_partials

from . import LIBRARY
from .process import ChildPython
from .tasks import PRIVATE_PREFIX, Task

WORKER = Path(__file__).with_name("worker.py")


def start_command(arguments: Sequence[str | Path], folder: Path) -> closing[ChildPython]:
    clear_partials(folder.parent, PRIVATE_PREFIX)
    return closing(ChildPython([WORKER, LIBRARY.parent, folder, *arguments], folder))


def run_command(arguments: Sequence[str], folder: Path, aliases: Mapping[Path, str] | None = None) -> Task[Any]:
    """Pass on the command's progress and notes, and return its result or raise its error.

    `aliases` stand in its messages for temporary files, which the user has never seen.
    """
    with start_command([*arguments, "--events"], folder) as child:
        return (yield from _follow(child, aliases or {}))


def run_in(child: ChildPython, arguments: Sequence[str], aliases: Mapping[Path, str]) -> Task[Any]:
    """The same in a worker that is waiting for its command."""
    child.send(json.dumps([*arguments, "--events"]))
    return (yield from _follow(child, aliases))


def _follow(child: ChildPython, aliases: Mapping[Path, str]) -> Task[Any]:
    outcome: dict[str, Any] = {}
    for _ in child.polls():
        *lines, rest = child.stdout.split(b"\n")
        child.stdout[:] = rest
        # Anything but an event comes from a launcher or a compiled library.
        for event in (json.loads(line) for line in lines if line.startswith(b'{"')):
            for key in event.keys() & {"note", "error"}:
                for path, alias in aliases.items():
                    event[key] = event[key].replace(str(path), alias)
            outcome |= event
            if "progress" in event or "note" in event:
                yield event
        yield None
    # Failed cases and a failed tolerance give the exit code 1, and the result says so.
    result = outcome.get("result")
    if result is not None and child.exit_code == bool(result.get("failed") or result.get("passed") is False):
        return result
    if "error" in outcome:
        raise error_of(cast(ErrorEvent, outcome))
    crash = f"the worker stopped unexpectedly (exit code {child.exit_code}); it may have run out of memory"
    raise ParotidSegError(f"{crash}\n{child.last_words}".strip())
