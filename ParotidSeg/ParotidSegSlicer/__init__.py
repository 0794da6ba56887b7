"""The Slicer side of ParotidSeg. Importing it makes the library that came with it importable, and no other."""

import importlib.util
import sys
from pathlib import Path

_MODULE_FOLDER = Path(__file__).resolve().parents[1]
# The library lies beside the module once installed, and one folder up in a checkout.
LIBRARY = next(
    folder / "ParotidSegLib"
    for folder in (_MODULE_FOLDER, _MODULE_FOLDER.parent)
    if (folder / "ParotidSegLib" / "__init__.py").is_file()
)

# Loaded by its path, because the other folders of a checkout must stay off Slicer's sys.path.
_spec = importlib.util.spec_from_file_location("ParotidSegLib", LIBRARY / "__init__.py")
assert _spec and _spec.loader
sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
