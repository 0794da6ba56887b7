"""A picture of the glands on the CT: three axial slices and a coronal one."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ..sides import Side
from ..volume import AIR_HU, Grid, Volume

_WINDOW_HU = (-160, 240)
_HALF_SIZE_MM = np.array([100, 64])
_PIXEL_MM = 2 / 3
_REFERENCE_COLOUR = (90, 255, 110)


def preview_png(scan: Volume, masks: Mapping[Side, Volume], references: Mapping[Side, Volume] | None = None) -> bytes:
    """Slices run through the glands as the patient lies, whatever the scan's axes. References are drawn in green."""
    outlines = [(mask, _REFERENCE_COLOUR) for mask in (references or {}).values()]
    outlines += [(mask, side.colour) for side, mask in masks.items()]
    points = np.vstack([mask.grid.points(mask.array) for mask, _ in outlines])
    x, y = (points[:, 0].min() + points[:, 0].max()) / 2, np.median(points[:, 1])
    low, middle, high = np.quantile(points[:, 2], (0.15, 0.5, 0.85), method="nearest")
    (width, height), spacing = _HALF_SIZE_MM, (_PIXEL_MM,) * 3
    views = [
        Grid.spanning((x - width, y - height, z), (x + width, y + height, z), spacing) for z in (high, middle, low)
    ]
    views.append(Grid.spanning((x - width, y, middle - height), (x + width, y, middle + height), spacing)[::-1, :, :])
    panels = [_panel(scan, outlines, view) for view in views]
    picture = Image.fromarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]), "P")
    picture.putpalette(np.r_[np.linspace(0, 255, 248).repeat(3), *(colour for _, colour in outlines)].astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    draw.text((4, 4), "R", 247)
    draw.text((picture.width - 10, 4), "L", 247)
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _panel(scan: Volume, outlines: list[tuple[Volume, tuple[int, int, int]]], view: Grid) -> np.ndarray:
    """Palette numbers: 248 greys, then one for each outline."""
    low, high = _WINDOW_HU
    hu = scan[scan.grid.box_around(view.corners())].resampled(view, AIR_HU)
    pixels = np.clip((hu - low) * (247 / (high - low)), 0, 247).astype(np.uint8)
    for number, (mask, _) in enumerate(outlines):
        box = view.box_around(mask.grid.corners())
        inside = mask.holding(mask.array.astype(np.uint8)).resampled(view[box], outside=0) > 0.5
        in_plane = np.ones([min(size, 3) for size in view.shape], bool)
        pixels[box][inside & ~ndimage.binary_erosion(inside, in_plane)] = 248 + number
    return pixels.squeeze()
