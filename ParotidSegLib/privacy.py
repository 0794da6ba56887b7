"""Keeping what may name a patient out of the messages that go into reports, records and the cache.

A message can hold two such things. Text from inside a user's file is marked by `quoted` where the message is made.
Paths need no mark: the files of a case are known, so each is found by its exact spelling.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import ParotidSegError

_HIDDEN = "…"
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


def shareable(
    message: str, case: Path, files: Iterable[Path] = (), results: Path | None = None, *, is_named: bool = True
) -> str:
    """The first line of a message about a case, without its paths and quoted text.

    The case is a folder or a file, and may have other `files`. Ours in the folder `results` keep their names.
    Reports show the case's own name, if it `is_named` after that path; a series is not named after one slice.
    """
    if results:
        message = message.replace(f"{results}{os.sep}", "")
    message = _QUOTED.sub(_HIDDEN, message)
    stand_ins = dict.fromkeys(_spellings(case, files), _HIDDEN)
    if is_named:
        stand_ins |= dict.fromkeys((str(case), case.name), case.name)
    stand_ins |= {ascii(text)[1:-1]: stand_in for text, stand_in in stand_ins.items()}
    if present := sorted((text for text in stand_ins if text and text in message), key=len, reverse=True):
        pattern = rf"(?m)(?<![^\W_])(?:{'|'.join(map(re.escape, present))})(?![^\W_]){_UNLISTED_TAIL}"
        message = re.sub(pattern, lambda found: stand_ins.get(found[0], _HIDDEN), message)
    return message.partition("\n")[0].rstrip(":")


def _spellings(case: Path, files: Iterable[Path]) -> Iterator[str]:
    """Each way in which a message may name something of the case. A folder's bare name, such as DICOM, is none."""
    inside = (Path(parent, name) for parent, folders, names in os.walk(case) for name in (*folders, *names))
    for path in {case, *files, *inside}:
        yield from (str(one) for one in (path, path.parent) if one.name)
        if len(path.name) >= _SHORTEST_NAME and not path.is_dir():
            yield path.name
        if case in path.parent.parents:
            yield str(path.relative_to(case))
