"""Showing a CT and its glands in the slice and 3D views."""

from typing import Any

import numpy as np
import slicer

from ParotidSegLib.sides import Side

from .output import LABEL_MAP, SEGMENTATION, ct_of, gland_masks

SOFT_TISSUE_WINDOW, SOFT_TISSUE_LEVEL = 350, 40


def show_ct(volume: Any, *, fit: bool = False) -> None:
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(SOFT_TISSUE_WINDOW, SOFT_TISSUE_LEVEL)
    slicer.util.setSliceViewerLayers(background=volume, fit=fit)


def show_glands(output: Any) -> None:
    if ct := ct_of(output):
        show_ct(ct)
    if output.IsA(LABEL_MAP):
        slicer.util.setSliceViewerLayers(label=output)
    else:
        output.SetDisplayVisibility(True)
        output.GetDisplayNode().SetOpacity2DFill(0.3)
        output.CreateClosedSurfaceRepresentation()
    centre_slices(output, *Side)
    if output.IsA(SEGMENTATION) and slicer.app.layoutManager():
        slicer.util.resetThreeDViews()


def centre_slices(output: Any, *sides: Side) -> None:
    """Centre the views between the glands, except that a sagittal view cuts the first, not the midline."""
    centres = [
        mask.grid.points_in(None, [np.argwhere(mask.voxels).mean(0)[::-1]])[0]
        for side, mask in gland_masks(output).items()
        if side in sides
    ]
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode") if centres else ():
        sagittal = abs(view.GetSliceToRAS().GetElement(0, 2)) > 0.7
        view.JumpSliceByCentering(*(centres[0] if sagittal else np.mean(centres, axis=0)))


def open_segment_editor(output: Any, volume: Any) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(output)
    editor.setSourceVolumeNode(volume)
