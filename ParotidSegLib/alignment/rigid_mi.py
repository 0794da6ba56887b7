"""Fritscher's alignment (section 2.1): a rigid registration of each side by mutual information.

Unlike the paper, it registers 4 mm tissue maps and not the CT, and to our template and not to one of the cases.
"""

from threading import Lock

import numpy as np
import SimpleITK as sitk

from ..volume import Grid, Volume, transform, translation

_BINS = 24
"""More bins tell more tissues apart, but the template's 7,000 voxels fill them more thinly."""
_SEARCH_MARGIN_MM = 24
"""How far the side can move before it leaves the resampled part of the scan."""
_ROOM_VOXEL_MM = 3
"""Finer than the tissue map, so that resampling it loses little."""
_FIRST_STEP_MM, _LAST_STEP_MM, _MOST_STEPS = 2.0, 0.05, 60
"""From half a voxel to far below one. A longer first step reaches further, but can leave the nearest optimum."""
_setting_threads = Lock()


def fit_rigidly(tissue: Volume, side_template: Volume, start: np.ndarray) -> np.ndarray:
    """The rigid matrix from template to scan, searched from the nearest one to `start`. A mirror in it is kept."""
    corners = side_template.grid.corners()
    centre = corners.mean(0)
    left, _, right = np.linalg.svd(start[:3, :3])
    rigid = np.eye(4)
    rigid[:3, :3] = left @ right
    rigid = translation(transform(start, centre)) @ rigid @ translation(-centre)
    room = Grid.spanning(corners.min(0) - _SEARCH_MARGIN_MM, corners.max(0) + _SEARCH_MARGIN_MM, (_ROOM_VOXEL_MM,) * 3)
    motion = sitk.Euler3DTransform(centre.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(_BINS)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        _FIRST_STEP_MM, _LAST_STEP_MM, _MOST_STEPS, gradientMagnitudeTolerance=1e-8
    )
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(motion)
    # ITK's threads add up the histogram in a varying order, which would make results vary from run to run.
    method.SetNumberOfWorkUnits(1)
    with _setting_threads:
        threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
        try:
            method.Execute(side_template.to_image(), Volume(tissue.resampled(room.moved(rigid)), room).to_image())
        except RuntimeError:  # a flat picture has no mutual information; the caller sees the poor fit
            return rigid
        finally:
            sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    change = translation(np.array(motion.TransformPoint((0, 0, 0))))
    change[:3, :3] = np.reshape(motion.GetMatrix(), (3, 3))
    return rigid @ change
