"""Run the parotidseg command with Slicer's Python, and exit Slicer with the command's exit code.

Slicer --no-main-window --python-script headless.py -- [--install-packages] ARGUMENTS
"""

import sys
import traceback
from pathlib import Path

code = 1
try:
    sys.path.append(str(Path(__file__).resolve().parents[1]))
    from ParotidSegSlicer.headless import main

    code = main(sys.argv[1:])
except Exception:
    traceback.print_exc()
finally:
    sys.exit(code)  # Slicer keeps running after a script that ends in any other way.
