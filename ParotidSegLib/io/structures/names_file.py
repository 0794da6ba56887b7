"""The text file in which a user names the glands' structures outright."""

import re
from pathlib import Path

from ...errors import ParotidSegError
from ...sides import Side

NAMES_FILE = "structure-names.txt"
LEAVE_OUT = "none"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ParotidSegError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise ParotidSegError(f"cannot read {path}: {error.strerror}") from error


def read_names(folder: Path) -> dict[Side, str]:
    """The names that a folder's file gives, in lines such as `left = Parotid_L`; none if it has no such file."""
    path = folder / NAMES_FILE
    names: dict[Side, str] = {}
    for number, line in enumerate(read_text(path).splitlines() if path.is_file() else [], 1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        entry = re.fullmatch(r"""(?i)(left|right)\s*[=:]\s*["'“”]?(.+?)["'“”]?""", line)
        if not entry or Side[entry[1].upper()] in names:
            raise ParotidSegError(
                f'{path}, line {number}: expected "left = NAME" or "right = NAME", once each, but found {line!r}'
            )
        names[Side[entry[1].upper()]] = LEAVE_OUT if entry[2].lower() == LEAVE_OUT else entry[2]
    return names
