"""Takes the options of Slicer's that the tests need, and runs a script as Slicer does."""

import argparse
import os
import runpy
import sys
import traceback
from pathlib import Path

import slicer

from . import application

STILL_RUNNING = 99  # Slicer would stay open for ever after a script that does not call sys.exit.

parser = argparse.ArgumentParser(prog="host", description=__doc__)
parser.add_argument("--home", type=Path, required=True, help="folder for the settings and temporary files")
parser.add_argument("--no-main-window", action="store_true")
parser.add_argument("--additional-module-path", type=Path)
parser.add_argument("--python-script", required=True)
parser.add_argument("arguments", nargs="*", help="the script's, after --")
options = parser.parse_args()

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
application.start(options.home, not options.no_main_window)
if options.additional_module_path:
    application.load_modules(options.additional_module_path.resolve())

sys.argv = [options.python_script, *options.arguments]
code = STILL_RUNNING
try:
    runpy.run_path(options.python_script, {"slicer": slicer}, "__main__")
except SystemExit as request:
    code = int(request.code or 0)
except Exception:
    traceback.print_exc()
sys.stdout.flush()
sys.stderr.flush()
os._exit(code)  # VTK and Qt disagree on the order in which to be torn down.
