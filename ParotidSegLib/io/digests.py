"""Telling whether two scans, or two contours, are the same. Stored models and marks hold these values."""

import hashlib

import numpy as np

from ..volume import Grid, Volume, bounding_box
from .padding import scanned_part
from .provenance import DIGEST_DIGITS
from .scan import Scan


def scan_digest(scan: Scan) -> str:
    """The same for a scan in any format, axis order or position."""
    voxels = scanned_part(scan.volume.upright()).array[:, ::3, ::3]
    return hashlib.sha256(np.maximum(voxels, -900, order="C").data).hexdigest()[:16]


def contour_digest(mask: Volume, whole: Grid) -> str:
    """Of the voxels of a mask that is part of `whole`, and their place in it. Cropping and axis order do not matter."""
    tight = mask[bounding_box(mask.array)].upright()
    upright = Volume(np.broadcast_to(0, whole.shape), whole).upright().grid
    corner = np.rint(upright.indices(tight.grid.index_to_world[:3, 3])).astype(int).tolist()
    content = repr((corner, tight.grid.shape)).encode() + np.packbits(tight.array > 0).tobytes()
    return hashlib.sha256(content).hexdigest()[:DIGEST_DIGITS]
