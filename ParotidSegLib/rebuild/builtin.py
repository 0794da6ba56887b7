"""Rebuild the built-in model: `python -m ParotidSegLib.rebuild.builtin ATLAS`."""

import argparse
from dataclasses import replace

from ..atlas.training import train
from ..model import BUILTIN_FILE

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas")
    # The checksums of the scans are the only part of a model that belongs to single patients.
    replace(train(parser.parse_args().atlas), scan_digests=()).save(BUILTIN_FILE)
