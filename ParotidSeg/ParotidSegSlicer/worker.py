"""The child process: worker.py LIBRARY_PARENT PRIVATE_FOLDER ARGUMENTS runs the library's command.

Slicer holds its standard input open. If Slicer dies, the worker deletes the patient's data and stops.
"""

import os
import shutil
import signal
import sys
import threading
import time


def tidy_up_if_orphaned(private_folder: str) -> bool:
    try:
        os.read(0, 1)
    except BlockingIOError:
        return False
    shutil.rmtree(private_folder, ignore_errors=True)
    return True


def watch_slicer(private_folder: str) -> None:
    while not tidy_up_if_orphaned(private_folder):
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    library_parent, private_folder, *arguments = sys.argv[1:]
    sys.path.insert(0, library_parent)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwind, which removes half-written files.
    os.set_blocking(0, False)  # On Windows a thread blocked on this pipe would hold up the loading of libraries.
    threading.Thread(target=watch_slicer, args=[private_folder], daemon=True).start()
    try:
        from ParotidSegLib.cli import main

        sys.exit(main(arguments))
    finally:
        tidy_up_if_orphaned(private_folder)
