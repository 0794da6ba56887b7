"""The child process: worker.py LIBRARY_PARENT PRIVATE_FOLDER ARGUMENTS runs the library's command.

Given `--wait` alone, it imports what segmenting needs, and then reads the arguments as a line of JSON.
Slicer holds its standard input open. If Slicer closes it or dies, the worker deletes the patient's data and stops.
"""

import _thread
import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

WAIT = "--wait"
WATCH_S = 0.05
UNWIND_S = 10
"""How long the command may take to notice that it must stop, which it cannot inside a compiled library."""


def is_abandoned() -> bool:
    try:
        os.read(0, 1)
    except BlockingIOError:
        return False
    return True


def awaited_arguments() -> list[str]:
    with suppress(Exception):  # The command meets the fault again, and reports it.
        from ParotidSegLib.cli.process import quick_process

        with quick_process(downloads=False):
            for module in ("segmentation", "io.images.itk_formats", "methods.fusion.method"):
                import_module(f"ParotidSegLib.{module}")
    line = sys.stdin.buffer.readline()
    return json.loads(line) if line else sys.exit(1)


def tidy_up(private_folder: str) -> None:
    """The children go first, because Windows deletes no file that one of them has open."""
    import psutil

    from ParotidSegLib.files import discard

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    discard(Path(private_folder))


def watch_slicer(private_folder: str) -> None:
    while not is_abandoned():
        time.sleep(WATCH_S)
    _thread.interrupt_main(signal.SIGTERM)  # On Windows `os.kill` would end the process without unwinding.
    tidy_up(private_folder)
    time.sleep(UNWIND_S)
    os._exit(1)


def unwind(*_signal: object) -> None:
    """Leave through every `finally`, which closes files and removes half-written ones."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)


if __name__ == "__main__":
    library_parent, private_folder, *arguments = sys.argv[1:]
    sys.path.insert(0, library_parent)
    signal.signal(signal.SIGTERM, unwind)
    try:
        try:
            arguments = awaited_arguments() if arguments == [WAIT] else arguments
        finally:
            os.set_blocking(0, False)  # On Windows a thread blocked on it would hold up the loading of libraries.
        threading.Thread(target=watch_slicer, args=[private_folder], daemon=True).start()
        from ParotidSegLib.cli import main

        sys.exit(main(arguments))
    finally:
        if is_abandoned():
            tidy_up(private_folder)
