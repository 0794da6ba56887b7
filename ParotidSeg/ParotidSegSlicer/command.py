"""Running the library's command in a child process. Slicer's own process never computes."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ParotidSegLib.errors import ParotidSegError

from . import LIBRARY
from .process import ChildPython
from .tasks import Task

WORKER = Path(__file__).with_name("worker.py")


def start_command(arguments: Sequence[str | Path], folder: Path) -> closing[ChildPython]:
    return closing(ChildPython([WORKER, LIBRARY.parent, folder, *arguments], folder))


def run_command(arguments: Sequence[str | Path], folder: Path) -> Task[dict[str, Any]]:
    """Pass on the command's progress and notes, and return its result."""
    outcome: dict[str, Any] = {}
    with start_command([*arguments, "--events"], folder) as child:
        for _ in child.polls():
            *lines, rest = child.stdout.split(b"\n")
            child.stdout[:] = rest
            # Anything but an event comes from a launcher or a compiled library.
            for event in (json.loads(line) for line in lines if line.startswith(b'{"')):
                outcome |= event
                if "progress" in event or "note" in event:
                    yield event
            yield None
    # A batch with failed cases exits with 1, and its result counts them.
    if "result" in outcome and child.exit_code == bool(outcome["result"].get("failed")):
        return outcome["result"]
    crash = f"the worker stopped unexpectedly (exit code {child.exit_code}); it may have run out of memory"
    raise ParotidSegError(outcome.get("error") or f"{crash}\n{child.last_words}".strip())
