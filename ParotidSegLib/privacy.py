"""Keeping what may name a patient out of the messages that go into reports, records and the cache.

A message can hold two such things. Text from inside a user's file is marked by `quoted` where the message is made.
Paths need no mark: the files of a case are known, so each is found by its exact spelling.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .errors import ParotidSegError

_QUOTED = re.compile("“[^”]*”(, “[^”]*”)*")
_SHORTEST_NAME = 4
"""Shorter file names, such as the 12 of a numbered slice, identify nobody and would be found in any number."""
_UNLISTED_TAIL = r"(?:[/\\].*?(?=: |; |$))?"
"""The rest of a path that leads to no file that we know, up to the end of the clause."""


def quoted(text: object) -> str:
    """For a message: a structure's name, a description, a UID or any other text from a user's file."""
    return "“" + re.sub("[“”]", '"', str(text)) + "”"


def explained(error: Exception) -> str:
    """An error in words that are ours or the system's. Another library's may hold anything from the file."""
    if isinstance(error, ParotidSegError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {quoted(error.filename)}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {quoted(error)}"


def shareable(message: str, name: str, path: Path, files: Iterable[Path] = (), results: Path | None = None) -> str:
    """The first line of a message about the case `name`, without its paths and quoted text.

    The case lies at `path`, and may have other `files`. Our own files in the folder `results` keep their names.
    """
    hidden = {file for file in (*files, *_everything_in(path)) if file != path}
    is_inside = path.is_file() and not path.name.startswith(name)  # as one slice of a series is
    spellings = {str(folder): "…" for folder in {file.parent for file in (*hidden, path)} if folder.name}
    for file in hidden | ({path} if is_inside else set()):
        spellings[str(file)] = "…"
        if len(file.name) >= _SHORTEST_NAME and not file.is_dir():
            spellings[file.name] = "…"
        if file.parent != path and file.is_relative_to(path) and file != path:
            spellings[str(file.relative_to(path))] = "…"
    if not is_inside:
        spellings[str(path)] = path.name
    if results:
        spellings = {text: short for text, short in spellings.items() if f"{results}{os.sep}{text}" not in message}
        message = message.replace(f"{results}{os.sep}", "")
    message = _QUOTED.sub("…", message)
    present = sorted((text for text in spellings if text in message), key=len, reverse=True)
    if present:
        pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, present))})(?![^\W_]){_UNLISTED_TAIL}", re.M)
        message = pattern.sub(lambda found: spellings[found[1]] if found[0] == found[1] else "…", message)
    return message.partition("\n")[0].rstrip(":")


def _everything_in(path: Path) -> list[Path]:
    return [Path(parent, name) for parent, folders, files in os.walk(path) for name in (*folders, *files)]
