"""The NRRD files that pass between the scene and the command.

They are streamed in steps, because Slicer's readers and writers hold the window for the whole file. They carry voxels,
geometry, missing slices and who drew the glands, never a name.
"""

import gzip
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io import gaps, provenance
from ParotidSegLib.sides import Side

from .geometry import LPS_TO_RAS, Grid, Image, resampled_slices
from .tasks import Task

AIR_HU = -1000
VOXELS_PER_STEP = 4_000_000
STEP_S = 0.02
"""How long writing goes on before the window gets a turn, which costs some milliseconds."""


def write_scan(path: Path, ct: Image, grid: Grid) -> Task[None]:
    """Write the CT on its working grid, in world coordinates. Resampling hides missing slices, so they are listed."""
    pieces, fields, in_world = _slabs(ct.voxels), {}, grid.in_world()
    if grid is not ct.grid:
        normal = in_world.ijk_to_frame[:3, 2] * LPS_TO_RAS
        slices = ct.grid.spine_in(None) * LPS_TO_RAS, normal / np.linalg.norm(normal)
        if missing := gaps.missing_slices(*slices).sum():
            yield {"note": f"slices missing from the CT, and interpolated: {missing}"}
        pieces = resampled_slices(ct, grid, AIR_HU)
        fields = {gaps.GAPS_KEY: gaps.gaps_as_text(gaps.wide_gaps(*slices))}
    yield from _write(path, in_world, ct.voxels.dtype, pieces, fields, "Handing over the CT")


def write_labels(path: Path, labels: np.ndarray, grid: Grid, mark: str) -> Task[None]:
    """Write a label map in the coordinates of its grid's frame."""
    yield from _write(path, grid, labels.dtype, _slabs(labels), {provenance.FIELD: mark}, "Handing over the glands")


def paint_labels(masks: Mapping[Side, Image], grid: Grid) -> Task[np.ndarray]:
    """A label map on `grid` from masks on any grid."""
    labels = np.zeros(grid.shape, np.uint8)
    for side, mask in masks.items():
        box = grid.box_around(mask.grid)
        for plane, inside in zip(labels[box], resampled_slices(mask, grid.part(box)), strict=True):
            if plane[inside].any():
                raise ParotidSegError("the left and right glands overlap; correct them in the Segment Editor")
            plane[inside] = side.value
            yield None
        if side.value not in labels[box]:
            raise ParotidSegError(f"the {side.word} gland lies outside the CT")
    return labels


def read_labels(path: Path, grid: Grid) -> Task[Image]:
    """The command's label map, cut down to the slices that hold a gland, or to one empty slice."""
    slices, rows, columns = grid.shape
    expected = {b"type: unsigned char", b"encoding: gzip", f"sizes: {columns} {rows} {slices}".encode()}
    planes = {}
    with path.open("rb") as file:
        if not expected <= set(iter(lambda: file.readline().strip(), b"")):
            raise ParotidSegError("the worker's result is not a label map on the CT's grid")
        with gzip.open(file) as data:
            for k in range(slices):
                plane = np.frombuffer(data.read(rows * columns), np.uint8).reshape(rows, columns)
                if plane.any():
                    planes[k] = plane
                if k % _slices_per_step(grid.shape) == 0:
                    yield None
    box = slice(min(planes, default=0), max(planes, default=0) + 1), slice(0, rows), slice(0, columns)
    empty = np.zeros((rows, columns), np.uint8)
    return Image(np.stack([planes.get(k, empty) for k in range(slices)[box[0]]]), grid.part(box))


def _slices_per_step(shape: tuple[int, ...]) -> int:
    return max(1, VOXELS_PER_STEP // (shape[1] * shape[2]))


def _slabs(voxels: np.ndarray) -> Iterable[np.ndarray]:
    count = _slices_per_step(voxels.shape)
    return (voxels[k : k + count] for k in range(0, len(voxels), count))


def _write(
    path: Path, grid: Grid, dtype: np.dtype, pieces: Iterable[np.ndarray], fields: Mapping[str, str], step: str
) -> Task[None]:
    *axes, origin = ("({},{},{})".format(*column) for column in grid.ijk_to_frame[:3].T.tolist())
    header = {
        "type": {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name),
        "dimension": 3,
        "sizes": "{2} {1} {0}".format(*grid.shape),
        "space": "right-anterior-superior",
        "space directions": " ".join(axes),
        "space origin": origin,
        "endian": sys.byteorder,
        "encoding": "raw",
    }
    lines = [f"{key}: {value}" for key, value in header.items()]
    lines += [f"{key}:={text}" for key, text in fields.items() if text]
    with path.open("wb") as file:
        file.write("\n".join(["NRRD0004", *lines, "\n"]).encode())
        written, pause_at = 0, time.monotonic()
        for piece in pieces:
            file.write(piece.data)
            written += piece.size
            if time.monotonic() >= pause_at:
                yield {"progress": written / np.prod(grid.shape), "step": step}
                pause_at = time.monotonic() + STEP_S
