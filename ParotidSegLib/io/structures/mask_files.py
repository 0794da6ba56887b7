"""The structures in image files: masks, label maps and Slicer segmentations."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import ParotidSegError
from ...sides import Side
from ..file_roles import after_prefix
from ..grid import blank_like, place, writable
from ..images.image_file import read_header, read_image
from ..listing import image_extension, stem
from .choice import Structure
from .names import coded_side, match_side
from .seg_nrrd import read_segments


def named_structures(path: Path, reference: sitk.Image, prefixes: Sequence[str] = ()) -> list[Structure]:
    """The segments of a segmentation, or else the file as one mask. Its name may start with one of `prefixes`."""
    own_name = after_prefix(path, prefixes) or stem(path)
    side = match_side(stem(path)) or match_side(own_name)
    # Slicer writes segments to a plain .nrrd as well, if asked to.
    segments = read_segments(read_header(path), path) if image_extension(path).endswith(".nrrd") else []
    if not segments or (side and len(segments) == 1 and match_side(segments[0].name) in (None, side)):
        return [Structure(stem(path), side, path, partial(_whole_mask, path, reference), own_name, whole_file=True)]
    image = cache(partial(read_image, path))
    return [
        Structure(
            segment.name,
            coded_side(segment.name, segment.coded),
            path,
            partial(_select, image, [segment.value], reference, segment.layer),
        )
        for segment in segments
    ]


def legend_structures(path: Path, reference: sitk.Image, legend: Mapping[str, Sequence[int]]) -> list[Structure]:
    """The structures of a label map whose values have names."""
    image = cache(partial(read_image, path))
    return [
        Structure(name, match_side(name), path, partial(_select, image, values, reference), ",".join(map(str, values)))
        for name, values in legend.items()
    ]


def numbered_structures(path: Path, reference: sitk.Image) -> list[Structure]:
    """A structure for each value of a label map. They are the glands only if no value but 1 and 2 occurs."""
    image = read_image(path)
    voxels = sitk.GetArrayViewFromImage(image)
    values = np.unique(voxels[voxels != 0]).tolist()
    ours = set(values) <= set(Side)
    if len(values) > 1000 or not all(float(value).is_integer() for value in values):
        raise ParotidSegError(f"{path} is not a label map: it holds fractions or over 1000 values; check the file")
    return [
        Structure(
            f"{stem(path)}:{value}",
            Side(value) if ours else None,
            path,
            partial(_select, lambda: image, [value], reference),
            str(value),
        )
        for value in map(int, values)
    ]


def _select(read: Callable[[], sitk.Image], values: Sequence[int], reference: sitk.Image, layer: int = 0) -> sitk.Image:
    image = read()
    mask = blank_like(image)
    voxels = sitk.GetArrayViewFromImage(image)
    if voxels.ndim == 4:
        voxels = voxels[..., layer]
    for value in values:
        writable(mask)[...] |= voxels == value
    return place(mask, reference)


def _whole_mask(path: Path, reference: sitk.Image) -> sitk.Image:
    image = read_image(path)
    voxels = sitk.GetArrayViewFromImage(image)
    highest = np.fmax.reduce(voxels, axis=None)
    is_fraction = voxels.dtype.kind == "f" and highest <= 1
    inside = voxels >= 0.5 if is_fraction else voxels > 0
    if voxels.ndim != 3 or (not is_fraction and highest > 1 and voxels[inside].min() != highest):
        raise ParotidSegError(f"{path} is not the mask of one structure: it holds several values; save the gland alone")
    mask = blank_like(image)
    writable(mask)[...] = inside
    return place(mask, reference)
