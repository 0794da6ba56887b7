"""Voxel grids under Slicer's transforms, and resampling between them.

Arrays are indexed [k, j, i] and points are (i, j, k) or RAS. A frame is the coordinate system of the nodes under a
transform node, and is named by that node; None is the world.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from ParotidSegLib.sides import Side

LPS_TO_RAS = np.array([-1, -1, 1])
RIGID_TOLERANCE = 1e-5
SKEW_TOLERANCE = 1e-3
"""The cosine between axes that rounding explains. It is below the one at which the command would resample."""
WARP_SAMPLING = 4  # A non-linear transform is evaluated at every fourth voxel of a slice, and interpolated between.


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    ijk_to_frame: np.ndarray
    frame: Any

    @property
    def voxel_ml(self) -> float:
        return abs(np.linalg.det(self.ijk_to_frame)) / 1000

    def part(self, box: tuple[slice, ...]) -> "Grid":
        shift = np.eye(4)
        shift[:3, 3] = [span.start for span in box[::-1]]
        return Grid(tuple(int(span.stop - span.start) for span in box), self.ijk_to_frame @ shift, self.frame)

    def points_in(self, frame: Any, ijk: Any) -> np.ndarray:
        return moved(_apply(self.ijk_to_frame, ijk), self.frame, frame)

    def lattice_in(self, frame: Any, count: int = 7) -> np.ndarray:
        """Points spread over the whole grid, its corners among them."""
        return self.points_in(frame, list(product(*(np.linspace(0, size - 1, count) for size in self.shape[::-1]))))

    def spine_in(self, frame: Any) -> np.ndarray:
        """The centre of each slice, and of at least two."""
        slices, rows, columns = self.shape
        return self.points_in(frame, [(columns // 2, rows // 2, k) for k in range(max(slices, 2))])

    def in_world(self) -> "Grid":
        """The same voxels, for a grid whose frame is linear."""
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(self.frame, None, matrix)
        return Grid(self.shape, slicer.util.arrayFromVTKMatrix(matrix) @ self.ijk_to_frame, None)

    def box_around(self, other: "Grid") -> tuple[slice, ...]:
        """The part of this grid that covers the other, with a margin for its outer half voxels and for warping."""
        padded = other.part(tuple(slice(-2, size + 2) for size in other.shape))
        kji = _apply(np.linalg.inv(self.ijk_to_frame), padded.lattice_in(self.frame))[:, ::-1]
        ends = np.clip([np.floor(kji.min(0)), np.ceil(kji.max(0)) + 1], 0, self.shape).astype(int)
        return tuple(map(slice, *ends))


@dataclass(frozen=True, eq=False)
class Image:
    voxels: np.ndarray
    grid: Grid

    def cropped(self) -> "Image | None":
        """A copy of the bounding box of the non-zero voxels, if there are any."""
        (slices,) = np.nonzero(self.voxels.any(axis=(1, 2)))
        if not slices.size:
            return None
        rows, columns = np.nonzero(self.voxels[slices[0] : slices[-1] + 1].any(axis=0))
        box = tuple(slice(found.min(), found.max() + 1) for found in (slices, rows, columns))
        return Image(self.voxels[box].copy(), self.grid.part(box))

    def glands(self) -> dict[Side, "Image"]:
        """The glands of a label map, each as a mask in its bounding box."""
        return {side: mask for side in Side if (mask := Image(self.voxels == side.value, self.grid).cropped())}


def volume_image(volume: Any) -> Image:
    """A view of a volume node's voxels."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    voxels = slicer.util.arrayFromVolume(volume)
    return Image(voxels, Grid(voxels.shape, slicer.util.arrayFromVTKMatrix(matrix), volume.GetParentTransformNode()))


def moved(points: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Points of one frame, in another."""
    given, result = vtk.vtkPoints(), vtk.vtkPoints()
    given.SetData(numpy_support.numpy_to_vtk(np.ascontiguousarray(points, float)))
    result.SetDataTypeToDouble()
    _between(source, target).TransformPoints(given, result)
    return numpy_support.vtk_to_numpy(result.GetData()).copy()


def frames_above(frame: Any) -> Iterator[Any]:
    """The frame itself, then each one up to the world."""
    while frame:
        yield frame
        frame = frame.GetParentTransformNode()
    yield None


def working_grid(grid: Grid) -> Grid:
    """A regular grid for the CT as the patient lies: its own, unless it is sheared, scaled or warped.

    Its frame is rigid, because the Segment Editor cannot paint under a non-linear transform.
    """
    return regular_grid(grid, next(frame for frame in frames_above(grid.frame) if _is_rigid(frame)))


def regular_grid(grid: Grid, frame: Any) -> Grid:
    """A grid with square axes in `frame` that covers `grid` and keeps its slice planes where it can.

    It is anchored at the first voxel, as the command's is for a tilted series, so that no outline is resampled twice.
    """
    axes = grid.ijk_to_frame[:3, :3] / np.linalg.norm(grid.ijk_to_frame[:3, :3], axis=0)
    if frame is grid.frame and np.allclose(axes.T @ axes, np.eye(3), atol=SKEW_TOLERANCE):
        return grid
    slices, rows, columns = grid.shape
    spine = grid.spine_in(frame)
    corners = grid.points_in(frame, [(i, j, slices // 2) for i, j in ((0, 0), (columns, 0), (0, rows))])
    steps = (corners[1] - corners[0]) / columns, (corners[2] - corners[0]) / rows, np.median(np.diff(spine, axis=0), 0)
    directions, lengths = np.linalg.qr(np.column_stack(steps))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([directions * np.diag(lengths), grid.points_in(frame, [(0, 0, 0)])[0]])
    kji = _apply(np.linalg.inv(matrix), grid.lattice_in(frame))[:, ::-1]
    first, last = np.rint([kji.min(0), kji.max(0)]).astype(int)
    return Grid(grid.shape, matrix, frame).part(tuple(map(slice, first, last + 1)))


def resampled_slices(image: Image, target: Grid, outside: float = 0) -> Iterator[np.ndarray]:
    """The image on the target grid, a slice at a time. Masks take the nearest voxel; the rest is interpolated."""
    is_mask = image.voxels.dtype == bool
    is_linear = all(not frame or frame.IsTransformToWorldLinear() for frame in (target.frame, image.grid.frame))
    slices, rows, columns = target.shape
    sampler, warp, reslice = vtk.vtkTransformToGrid(), vtk.vtkGridTransform(), vtk.vtkImageReslice()
    if is_linear and not is_mask:  # This way is many times faster, but drops the very border of a mask's box.
        matrix = np.linalg.solve(image.grid.in_world().ijk_to_frame, target.in_world().ijk_to_frame)
        reslice.SetResliceAxes(slicer.util.vtkMatrixFromArray(matrix))
    else:
        target_to_source = vtk.vtkGeneralTransform()
        target_to_source.PostMultiply()
        target_to_source.Concatenate(target.ijk_to_frame.ravel())
        target_to_source.Concatenate(_between(target.frame, image.grid.frame))
        target_to_source.Concatenate(np.linalg.inv(image.grid.ijk_to_frame).ravel())
        sampler.SetInput(target_to_source)
        sampler.SetGridSpacing(WARP_SAMPLING, WARP_SAMPLING, 1)
        sampler.SetGridExtent(0, columns // WARP_SAMPLING + 1, 0, rows // WARP_SAMPLING + 1, 0, 0)
        warp.SetDisplacementGridConnection(sampler.GetOutputPort())
        reslice.SetResliceTransform(warp)
    reslice.SetInputData(fill_image_data(vtk.vtkImageData(), image.voxels))
    reslice.SetInterpolationMode(vtk.VTK_RESLICE_NEAREST if is_mask else vtk.VTK_RESLICE_LINEAR)
    reslice.SetBackgroundLevel(outside)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(0, columns - 1, 0, rows - 1, 0, 0)
    for k in range(slices):
        sampler.SetGridOrigin(0, 0, k)
        reslice.SetOutputOrigin(0, 0, k)
        reslice.Update()
        values = numpy_support.vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars())
        yield values.reshape(rows, columns).astype(image.voxels.dtype)


def fill_image_data(data: Any, voxels: np.ndarray, first_ijk: Any = (0, 0, 0), *, copy: bool = False) -> Any:
    """Give VTK image data these voxels, and return it."""
    data.SetExtent(
        [
            int(end)
            for first, size in zip(first_ijk, voxels.shape[::-1], strict=True)
            for end in (first, first + size - 1)
        ]
    )
    values = voxels.view(np.uint8) if voxels.dtype == bool else voxels
    data.GetPointData().SetScalars(numpy_support.numpy_to_vtk(values.ravel(), deep=copy))
    return data


def _apply(matrix: np.ndarray, points: Any) -> np.ndarray:
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def _between(source: Any, target: Any) -> Any:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    return transform


def _is_rigid(frame: Any) -> bool:
    if frame and not frame.IsTransformToWorldLinear():
        return False
    axes = Grid((), np.eye(4), frame).in_world().ijk_to_frame[:3, :3]
    return np.allclose(axes.T @ axes, np.eye(3), atol=RIGID_TOLERANCE)
