"""A picture of the glands on the CT: eight axial slices from their top to their bottom, and a coronal one."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..sides import Side
from ..volume import AIR_HU, Grid, Volume

_WINDOW_HU = (-160, 240)
_HALF_SIZE_MM = np.array([96, 50])
_ZOOM = 2
"""Pixels a millimetre."""
_AXIAL_SLICES = 8
_COLUMNS = 3
_TEXT_PIXELS = 15
"""Legible when the picture is printed across a page."""
_WHITE = 247
"""The palette holds greys up to this number, and then a colour for each outline."""
_REFERENCE_COLOUR = (90, 255, 110)


def preview_png(scan: Volume, masks: Mapping[Side, Volume], references: Mapping[Side, Volume] | None = None) -> bytes:
    """Slices run through the glands as the patient lies, whatever the scan's axes. References are drawn in green."""
    outlines = [(mask, _REFERENCE_COLOUR) for mask in (references or {}).values()]
    outlines += [(mask, side.colour) for side, mask in masks.items()]
    views = _views([mask for mask, _ in outlines])
    panels = [_panel(scan, [mask for mask, _ in outlines], view) for view in views.values()]
    rows = [np.hstack(panels[start : start + _COLUMNS]) for start in range(0, len(panels), _COLUMNS)]
    picture = Image.fromarray(np.vstack(rows))
    draw, (height, width) = ImageDraw.Draw(picture), panels[0].shape
    draw.font = ImageFont.load_default(_TEXT_PIXELS)
    for number, title in enumerate(views):
        row, column = divmod(number, _COLUMNS)
        for text, x, anchor in (("R", 8, "la"), (title, width // 2, "ma"), ("L", width - 8, "ra")):
            place = column * width + x, row * height
            left, _, right, bottom = draw.textbbox(place, text, anchor=anchor)
            draw.rectangle((left - 3, place[1], right + 2, bottom + 2), 0)  # or it could not be read on bone
            draw.text(place, text, _WHITE, anchor=anchor)
    greys = np.linspace(0, 255, _WHITE + 1).repeat(3)
    picture.putpalette(np.r_[greys, *(colour for _, colour in outlines)].astype(np.uint8))
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _views(masks: list[Volume]) -> dict[str, Grid]:
    """By title. The first and last axial slices are the glands' own ends. A side with no gland is shown too."""
    points = np.vstack([mask.grid.points(mask.array) for mask in masks])
    shown = np.vstack([points, *(mask.grid.corners() for mask in masks if not mask.array.any())])
    x, y, z = (shown.min(axis=0) + shown.max(axis=0)) / 2
    heights, (across, down), views = np.unique(points[:, 2]), _HALF_SIZE_MM, {}
    for number, level in enumerate(np.quantile(heights, np.linspace(1, 0, _AXIAL_SLICES), method="nearest"), 1):
        corners = (x - across, y - down, level), (x + across, y + down, level)
        views[f"{number}: z {level:.1f} mm"] = Grid.spanning(*corners, (1, 1, 1))
    y = np.median(points[:, 1])
    return views | {
        "coronal": Grid.spanning((x - across, y, z - down), (x + across, y, z + down), (1, 1, 1))[::-1, :, :]
    }


def _panel(scan: Volume, masks: list[Volume], view: Grid) -> np.ndarray:
    low, high = _WINDOW_HU
    hu = _zoomed(scan.resampled(view, AIR_HU))
    pixels = np.clip((hu - low) * (_WHITE / (high - low)), 0, _WHITE).astype(np.uint8)
    for number, mask in enumerate(masks, _WHITE + 1):
        box, share = view.box_around(mask.grid.corners()), np.zeros(view.shape, np.float32)
        share[box] = mask.holding(mask.array.astype(np.uint8)).resampled(view[box], outside=0)
        inside = np.pad(_zoomed(share) > 0.5, 1)
        inner = inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
        pixels[inside[1:-1, 1:-1] & ~inner] = number
    return pixels


def _zoomed(values: np.ndarray) -> np.ndarray:
    plane = Image.fromarray(values.squeeze())
    return np.asarray(plane.resize((plane.width * _ZOOM, plane.height * _ZOOM), Image.Resampling.BILINEAR))
