"""Rebuild the shipped template and sample head: `python -m ParotidSegLib.rebuild.template ATLAS`."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..alignment.side import fit_sides
from ..alignment.template import HEAD_GRID, MIRROR, REGION_GRID, SAMPLE_FILE, SIDE_GRID, TEMPLATE_FILE, Template
from ..alignment.tissue import tissue_map
from ..atlas.reading import find_cases, read_case
from ..io.labels import write_image
from ..io.padding import scanned_part
from ..sides import Side
from ..volume import AIR_HU, Grid, Volume, bounding_box, translation

_ROUNDS = 3
_SAMPLE_GRID = Grid.spanning((-105, -125, -75), (105, 105, 50), (2.5, 2.5, 2.5))
_SAMPLE_LEAST_VIEWS = 20
_MIDLINE_BLEND_MM = 30


def _stack(views: Iterable[tuple[Volume, np.ndarray]], grid: Grid) -> np.ma.MaskedArray:
    """Each volume seen through its matrix, masked beyond its first and last slice."""
    layers = []
    for volume, matrix in views:
        placed = grid.moved(matrix)
        slices = volume.grid.indices(placed.points())[:, 0].reshape(grid.shape)
        layers.append(np.ma.array(volume.resampled(placed), mask=(slices < 0) | (slices > volume.grid.shape[0] - 1)))
    return np.ma.stack(layers)


def _mean(views: Iterable[tuple[Volume, np.ndarray]], grid: Grid) -> np.ndarray:
    return _stack(views, grid).mean(axis=0).filled(0).astype(np.float32)


def build(atlas: Path) -> tuple[Template, Volume]:
    """Average the cases that have both glands, each also mirrored, starting from the point between the glands."""
    scans, glands, heads = [], [], []
    for case in map(read_case, find_cases(atlas)):
        if len(case.glands) == 2:
            masks = {side: mask.labels_on(case.scan.volume.grid) for side, mask in case.glands.items()}
            scans.append(scanned_part(case.scan.volume.upright()).copy())
            glands.append({side: mask[bounding_box(mask.array, 1)].copy() for side, mask in masks.items()})
            heads.append(translation(np.mean([m.grid.points(m.array).mean(0) for m in glands[-1].values()], axis=0)))
    tissues = [tissue_map(scan) for scan in scans]
    template = Template(*np.zeros((3, 1)))
    for _ in range(_ROUNDS):
        sides = [{Side.LEFT: head, Side.RIGHT: head @ MIRROR} for head in heads]
        views = [(tissue, matrix) for tissue, pair in zip(tissues, sides, strict=True) for matrix in pair.values()]
        template = replace(template, head=_mean(views, HEAD_GRID), side=_mean(views, SIDE_GRID))
        fits = [template.head_target.fit(tissue, head) for tissue, head in zip(tissues, heads, strict=True)]
        drift = np.eye(4)
        drift[:3, :3] = np.mean([fit.template_to_scan[:3, :3] for fit in fits], axis=0)
        heads = [fit.template_to_scan @ np.linalg.inv(drift) for fit in fits]
    for _ in range(_ROUNDS):
        placed = [
            (tissue, scan, gland[side], fit.template_to_scan)
            for tissue, scan, gland, head in zip(tissues, scans, glands, fits, strict=True)
            for side, fit in fit_sides(tissue, head, template, "affine").items()
        ]
        template = replace(template, side=_mean([(tissue, matrix) for tissue, _, _, matrix in placed], SIDE_GRID))
    shape = np.mean([gland.resampled(REGION_GRID.moved(matrix), 0) for _, _, gland, matrix in placed], axis=0)
    return replace(template, gland=shape), _sample_head([(scan, matrix) for _, scan, _, matrix in placed])


def _sample_head(views: list[tuple[Volume, np.ndarray]]) -> Volume:
    """The voxelwise median of all sides, joined to its own mirror image."""
    stack = _stack(views, _SAMPLE_GRID)
    left = np.ma.median(stack, axis=0).filled(AIR_HU)
    weight = np.clip(0.5 + _SAMPLE_GRID.points()[:, 0].reshape(left.shape) / _MIDLINE_BLEND_MM, 0, 1) * left
    head = Volume(np.rint(weight + weight[:, :, ::-1]).astype(np.int16), _SAMPLE_GRID)
    return head[*bounding_box(stack.count(axis=0).min(axis=(1, 2)) >= _SAMPLE_LEAST_VIEWS), :, :]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", type=Path)
    built, sample = build(parser.parse_args().atlas)
    head, side, gland = (array.astype(np.float16) for array in (built.head, built.side, built.gland))
    np.savez_compressed(TEMPLATE_FILE, head=head, side=side, gland=gland)
    write_image(SAMPLE_FILE, sample)
