"""Taking an image for a CT: Hounsfield units, of one pass, on an orthogonal grid."""

from typing import TYPE_CHECKING

import numpy as np

from ...volume import Grid, Volume
from ..alternation import check_one_picture, sampled_slice
from ..grid import check_geometry, check_size, orthogonal
from ..hounsfield import MIN_HU, NotCT, calibrate, thin

if TYPE_CHECKING:
    import SimpleITK as sitk

_SLAB_VOXELS = 1 << 20
"""Converting this many at a time keeps the temporary arrays small."""


def ct_of_image(image: "sitk.Image") -> Volume:
    import SimpleITK as sitk

    source = "the image"
    if image.GetDimension() != 3:
        raise _not_a_volume(source)
    check_size(image.GetSize(), source)
    check_geometry(grid := Grid.of_image(image), source)
    return as_ct(Volume(sitk.GetArrayViewFromImage(image), grid), source)  # A view is read-only, so it is copied.


def as_ct(volume: Volume, source: object) -> Volume:
    """The volume in HU on an orthogonal grid. A writable int16 array is changed in place."""
    voxels = volume.array
    if voxels.ndim != 3 or min(voxels.shape) < 2 or voxels.dtype.kind == "c":
        raise _not_a_volume(source)
    calibration = calibrate(thin(voxels), source)
    hu = voxels if voxels.dtype == np.int16 and voxels.flags.writeable else np.empty(voxels.shape, np.int16)
    step = max(1, _SLAB_VOXELS // voxels[0].size)
    for start in range(0, len(voxels), step):
        calibration.apply(voxels[start : start + step], hu[start : start + step])
    check_one_picture(list(map(sampled_slice, hu)), source)
    return orthogonal(volume.holding(hu), MIN_HU, source)


def _not_a_volume(source: object) -> NotCT:
    return NotCT(f"{source} is not a CT: it is not a 3D image with one number a voxel; give the planning CT")
