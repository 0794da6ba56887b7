"""The text file in which a user names the glands' structures outright, and says that they were reviewed."""

import locale
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path

from ...errors import ParotidSegError
from ...privacy import quoted
from ...sides import Side

NAMES_FILE = "structure-names.txt"
LEAVE_OUT = "none"
_SPELLINGS = re.compile(r"structures?[-_. ]*names?\s*(\.te?xt)*", re.IGNORECASE)
"""Explorer hides extensions, so that .txt is often typed once too often, or not at all."""
_LINE = re.compile(r"""(left|right|reviewed)\s*[=:]\s*["'“”]?(.+?)["'“”]?""", re.IGNORECASE)
_ANSI = locale.getencoding() if sys.platform == "win32" else "cp1252"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", _ANSI]
"""A few short lines are too little to tell among all the world's code pages."""


@dataclass(frozen=True)
class Instructions:
    names: dict[Side, str] = field(default_factory=dict)
    reviewed: bool = False
    """Whether ParotidSeg's own unedited results may count as contours."""


def read_text(path: Path) -> str:
    from charset_normalizer import from_path

    try:
        text = from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    except OSError as error:
        raise ParotidSegError(f"cannot read {path}: {error.strerror}") from error
    if text is None:
        raise ParotidSegError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(text)


def names_file(files: Sequence[Path]) -> Path | None:
    """The one among the files of a folder."""
    spelt = [path for path in files if _SPELLINGS.fullmatch(path.name)]
    spelt = [path for path in spelt if path.name == NAMES_FILE] or spelt
    if len(spelt) > 1:
        raise ParotidSegError(f"{spelt[0]} and {spelt[1].name} may both be {NAMES_FILE}; keep one")
    return spelt[0] if spelt else None


def is_like_names_file(path: Path) -> bool:
    """Whether a user may have meant it as one, as with `structure names (1).docx`."""
    name, meant = path.name.lower(), NAMES_FILE.removesuffix(".txt")
    return bool(_SPELLINGS.search(name)) or SequenceMatcher(None, name.partition(".")[0], meant).ratio() > 0.8


def read_instructions(path: Path | None, earlier: Instructions) -> Instructions:
    """`earlier`, changed by a file's lines such as `left = Parotid_L` and `reviewed = yes`."""
    given: dict[str, str] = {}
    for number, line in enumerate(read_text(path).splitlines() if path else [], 1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        key, value = (entry[1].lower(), entry[2]) if (entry := _LINE.fullmatch(line)) else ("", "")
        if not key or key in given or (key == "reviewed" and value.lower() not in ("yes", "no")):
            raise ParotidSegError(
                f'{path}, line {number}: expected "left = NAME", "right = NAME" or "reviewed = yes", once each, '
                f"but found {quoted(line)}"
            )
        given[key] = value
    if "reviewed" in given:
        earlier = replace(earlier, reviewed=given.pop("reviewed").lower() == "yes")
    names = {Side[key.upper()]: LEAVE_OUT if name.lower() == LEAVE_OUT else name for key, name in given.items()}
    return replace(earlier, names=earlier.names | names)
