"""Take bolus and masks off the cheek, so that neither the alignment nor a method mistakes them for the patient."""

import numpy as np
from scipy import ndimage

from ..network.design import Output
from ..network.reading import Reading
from ..volume import AIR_HU, SKIN_HU, Volume, bounding_box, largest_component

_FAINT = 0.1
"""Less probability than this takes nothing off. Lower clears more of a sheet's rim, and more of the skin beside it."""


def peeled(hu: Volume, reading: Reading) -> Volume:
    """The scan with air in place of what the network finds outside the skin; `hu` itself if there is nothing."""
    foreign = reading[Output.FOREIGN]
    if foreign.array.max() <= 0.5:
        return hu
    # Counting the air as outside too takes a sheet off right up to its outer face, where it is only half foreign.
    air = hu.holding((hu.array < SKIN_HU).view(np.uint8)).resampled(foreign.grid)
    outside = foreign.holding(np.minimum(foreign.array + air, 1) * ndimage.binary_dilation(foreign.array > _FAINT))
    # What does not reach the open air is the patient's, however much it looks like bolus.
    outside.array[~largest_component(foreign.array + air > _FAINT)] = 0
    if outside.array.max() <= 0.5:
        return hu
    bare = hu.copy()
    part = bare[bare.grid.box_around(outside.grid[bounding_box(outside.array > 0)].corners(margin=3))]
    part.array[outside.resampled(part.grid) > 0.5] = AIR_HU
    return bare
