"""Runs the given click tests. The host runs this script."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(here := Path(__file__).parent))
options = ["-c", "/dev/null", "--rootdir", str(here), "--confcutdir", str(here), "-p", "no:cacheprovider"]
sys.exit(pytest.main([*options, "--import-mode=importlib", "-q", *sys.argv[1:]]))
