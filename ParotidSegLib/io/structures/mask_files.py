"""The structures in image files: masks, label maps and Slicer segmentations."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from ...errors import ParotidSegError
from ...privacy import quoted
from ...sides import Side
from ...volume import Volume, bounding_box
from ..file_roles import after_prefix
from ..images.image_file import read_metadata, read_volume
from ..listing import stem, unreadable
from .file_marks import file_mark
from .names import match_side, resembles
from .seg_nrrd import read_segments
from .structure import NotWhole, Structure

_MOST_LABELS = 1000
"""An image with more values is a picture of something, and no label map."""
_IGNORE = "ignore"
"""nnU-Net's label for voxels that nobody has looked at."""


class ContourImage:
    """An image file that may hold contours. Its name may start with one of `prefixes`, which are its scan's.

    It can be taken as a segmentation, as one mask or as a label map. Its voxels are read once, when they are needed.
    """

    def __init__(self, path: Path, prefixes: Sequence[str] = ()) -> None:
        self.path = path
        self.own_name = after_prefix(path, prefixes) or stem(path)
        self.side = match_side(stem(path)) or match_side(self.own_name)
        fields = read_metadata(path)
        self._segments = read_segments(fields, path)
        marks = [segment.mark for segment in self._segments if segment.mark]
        self.mark = marks[0] if marks else file_mark(path, fields)

    @property
    def is_segmentation(self) -> bool:
        """Whether it lists segments. In a file named as a gland, a single segment need not say so again."""
        if self.side and len(self._segments) == 1:
            name = self._segments[0].name
            return match_side(name) is not self.side and any(resembles(name, side) for side in Side)
        return bool(self._segments)

    @property
    def is_probability(self) -> bool:
        """Whether it is a probability map of ParotidSeg's, whose mark names no gland."""
        return bool(self.mark and self.mark.model and not self.mark.glands)

    def segments(self) -> list[Structure]:
        each_has_its_own = any(segment.mark for segment in self._segments)
        return [
            Structure(
                segment.name,
                segment.side,
                self.path,
                partial(self._select, [segment.value], segment.layer),
                mark=segment.mark if each_has_its_own else self.mark,
            )
            for segment in self._segments
        ]

    def one_mask(self) -> Structure:
        return Structure(stem(self.path), self.side, self.path, self._whole, self.own_name, self.mark)

    def named_labels(self, legend: Mapping[str, Sequence[int]]) -> list[Structure]:
        """The structures of a label map whose values have names."""
        return [
            Structure(
                name,
                match_side(name),
                self.path,
                partial(self._select_whole, name, legend),
                ",".join(map(str, values)),
                self.mark,
            )
            for name, values in legend.items()
        ]

    def numbered_labels(self) -> list[Structure]:
        """A structure for each value. If no other value occurs, 1 is left and 2 is right."""
        if self.values is None:
            raise ParotidSegError(
                f"{self.path} is not a label map: it holds fractions or over {_MOST_LABELS} values; check the file"
            )
        glands = set(self.values) <= set(Side)
        return [
            Structure(
                f"{stem(self.path)}:{value}",
                Side(value) if glands else None,
                self.path,
                partial(self._select, [value]),
                str(value),
                self.mark,
            )
            for value in self.values
        ]

    @cached_property
    def values(self) -> list[int] | None:
        """Those other than 0, or None if they cannot be labels."""
        voxels = self._volume.array
        values = np.unique(voxels[voxels != 0]).tolist()
        are_labels = len(values) <= _MOST_LABELS and all(float(value).is_integer() for value in values)
        return list(map(int, values)) if are_labels else None

    @cached_property
    def _volume(self) -> Volume:
        return read_volume(self.path)

    def _select(self, values: Sequence[int], layer: int = 0) -> Volume:
        voxels = self._volume.array
        layers = voxels if voxels.ndim == 4 else voxels[..., None]
        if layer >= layers.shape[3]:
            raise unreadable(self.path, f"a segment lies in layer {layer}, which it does not have")
        inside = layers[..., layer] == values[0]
        for value in values[1:]:
            inside |= layers[..., layer] == value
        return self._volume.holding(inside)

    def _select_whole(self, name: str, legend: Mapping[str, Sequence[int]]) -> Volume:
        """A voxel has one label, so a gland may go on under the ignore label, a part's or a nameless one."""
        if self.values is None:
            raise NotWhole(f"{self.path.name} holds values that are no labels")
        mask, side = self._select(legend[name]), match_side(name)
        if mask.array.any():
            box = bounding_box(mask.array, 1)
            rim = ndimage.binary_dilation(mask.array[box]) & ~mask.array[box]
            beside = set(self._volume.array[box][rim].ravel().tolist())
            if nameless := beside.difference([0], *legend.values()):
                raise NotWhole(f"it borders on the value {min(nameless):g}, which has no name and may be more of it")
            for other, values in legend.items():
                is_part = side and len(values) == 1 and resembles(other, side)
                if (other.casefold() == _IGNORE or is_part) and beside & set(values):
                    raise NotWhole(f"it borders on the label {quoted(other)}, which may cover more of it")
        return mask

    def _whole(self) -> Volume:
        voxels = self._volume.array
        highest = np.fmax.reduce(voxels, axis=None)
        is_fraction = voxels.dtype.kind == "f" and highest <= 1
        inside = voxels >= 0.5 if is_fraction else voxels > 0
        if voxels.ndim != 3 or (not is_fraction and highest > 1 and voxels[inside].min() != highest):
            raise ParotidSegError(
                f"{self.path} is not the mask of one structure: it holds several values; save the gland alone"
            )
        return self._volume.holding(inside)
