"""What calls into ITK's file formats need: paths that it can open, and silence."""

import locale
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import ParotidSegError

if sys.platform == "win32":
    # SimpleITK hands paths to the C runtime as UTF-8, which otherwise takes them for the ANSI code page.
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")

_redirection = threading.RLock()


def itk_path(path: Path) -> str:
    try:
        str(path).encode()
    except UnicodeEncodeError:
        raise ParotidSegError(f"the path {str(path)!a} is not valid Unicode; rename it") from None
    return str(path)


@contextmanager
def quiet() -> Iterator[None]:
    """Discard the process's standard error, to which MetaIO, niftilib and GDCM's codecs print directly."""
    with _redirection, ExitStack() as stack:
        with suppress(OSError):  # A windowed program has no standard error.
            original = os.dup(2)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, 2)
            with Path(os.devnull).open("wb") as sink:
                os.dup2(sink.fileno(), 2)
        yield
