"""The child process: worker.py LIBRARY_PARENT PRIVATE_FOLDER ARGUMENTS runs the library's command."""

import os
import shutil
import signal
import sys

if __name__ == "__main__":
    library_parent, private_folder, *arguments = sys.argv[1:]
    sys.path.insert(0, library_parent)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # On Cancel, unwind and remove half-written files.
    try:
        from ParotidSegLib.cli import main

        sys.exit(main(arguments))
    finally:
        try:
            os.write(2, b"\n")
        except OSError:  # Slicer has died, so nobody else will delete the patient's data.
            shutil.rmtree(private_folder)
