"""The glands in the scene: storing them in a segmentation or a label-map volume, and reading them back as edited."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.events import GlandResult, SegmentResult
from ParotidSegLib.io import provenance
from ParotidSegLib.io.structures.names import segment_side
from ParotidSegLib.sides import Side

from .geometry import Grid, Image, fill_image_data, volume_image

SEGMENTATION, LABEL_MAP = "vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"
CT_ROLE = "referenceImageGeometryRef"  # Slicer's own reference from a segmentation to its volume
LABELMAP_REPRESENTATION = "Binary labelmap"
TERMINOLOGY = "TerminologyEntry"
REVIEW, FINGERPRINTS, MARKS = "ParotidSeg.Review", "ParotidSeg.Fingerprints", "ParotidSeg.Marks"


def ct_of(output: Any) -> Any:
    return output.GetNodeReference(CT_ROLE)


def review_of(output: Any) -> list[GlandResult]:
    """The command's volume, confidence and reasons for each gland, as computed before any edit."""
    return json.loads(output.GetAttribute(REVIEW) or "[]")


def gland_masks(output: Any) -> dict[Side, Image]:
    """Each gland as it is now, in its bounding box. An absent or empty gland is left out."""
    if _is_label_map(output):
        labels = _label_map(output)
        return labels.glands() if labels else {}
    return {side: mask for side in Side if (mask := _segment_mask(output, side))}


def edits(output: Any, sides: Iterable[Side]) -> set[str]:
    """Fingerprints of what storing these sides would replace and this module did not make."""
    if not output:
        return set()
    return _fingerprints(output, sides) - _made(output)


def is_unedited(output: Any, mask: Image) -> bool:
    """Whether this module made that very gland. Of a label map, 0.1.0 noted only the whole."""
    return _fingerprint(mask) in _made(output) or (_is_label_map(output) and not edits(output, Side))


def mark_of(output: Any, side: Side) -> provenance.Mark | None:
    """The mark that a gland got when it was made. One that was deleted and drawn anew has none."""
    marks = _marks(output)
    if side.word not in marks and any(gland["side"] == side.word and gland["volume_ml"] for gland in review_of(output)):
        return provenance.presumed({side: provenance.Origin.AUTOMATIC})  # 0.1.0 made it
    if _is_label_map(output):
        return provenance.Mark.parse(marks.get(side.word, ""))
    return provenance.Mark.parse(_tag(output, _segment_id(output, side), provenance.TAG))


def check_fit(output: Any, volume: Any, grid: Grid) -> None:
    """Refuse an output that cannot take this CT's glands without harm to what it holds."""
    if _is_label_map(output) or not output.GetSegmentation().GetNumberOfSegments():
        return
    if ct_of(output) not in (None, volume) or output.GetParentTransformNode() is not grid.frame:
        raise ParotidSegError("the output belongs to another CT or lies under another transform; choose a new one")
    if output.GetSegmentation().GetSourceRepresentationName() != LABELMAP_REPRESENTATION:
        raise ParotidSegError(
            "the output holds contours or surfaces, which adding to it would convert; choose a new one"
        )


def new_output(node_class: str) -> Any:
    """Its name becomes a file name on saving, so it takes nothing from the CT's, which may be the patient's."""
    return slicer.mrmlScene.AddNewNodeByClass(node_class, slicer.mrmlScene.GenerateUniqueName("Parotids"))


def store(output: Any, volume: Any, grid: Grid, labels: Image, sides: Iterable[Side], result: SegmentResult) -> None:
    """Put `labels`, a part of `grid`, in the output. A segmentation keeps all segments but those of `sides`."""
    words = {side.word for side in sides}
    kept = [] if _is_label_map(output) else [gland for gland in review_of(output) if gland["side"] not in words]
    output.SetAndObserveTransformNodeID(grid.frame.GetID() if grid.frame else None)
    output.SetNodeReferenceID(CT_ROLE, volume.GetID())
    masks = labels.glands()
    if _is_label_map(output):
        _store_label_map(output, grid, labels)
    else:
        _store_segments(output, grid, {side: masks.get(side) for side in sides}, result["marks"])
    output.SetAttribute(REVIEW, json.dumps(sorted(kept + result["glands"], key=lambda gland: gland["side"])))
    output.SetAttribute(MARKS, json.dumps(_marks(output) | dict.fromkeys(words, "") | result["marks"]))
    made = _made(output) | _fingerprints(output, sides) | set(map(_fingerprint, masks.values()))
    output.SetAttribute(FINGERPRINTS, " ".join(sorted(made)))
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(volume))
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(output), study)


def _is_label_map(output: Any) -> bool:
    if not (output.IsA(SEGMENTATION) or output.IsA(LABEL_MAP)):
        raise ParotidSegError(f"the output must be a segmentation or a label-map volume, not {output.GetClassName()}")
    return output.IsA(LABEL_MAP)


def _made(output: Any) -> set[str]:
    return set((output.GetAttribute(FINGERPRINTS) or "").split())


def _marks(output: Any) -> dict[str, str]:
    return json.loads(output.GetAttribute(MARKS) or "{}")


def _first_ijk(part: Grid, grid: Grid) -> np.ndarray:
    return np.rint(np.linalg.solve(grid.ijk_to_frame, part.ijk_to_frame[:, 3])[:3]).astype(int)


def _colour(side: Side) -> list[float]:
    return [channel / 255 for channel in side.colour]


def _store_label_map(output: Any, grid: Grid, labels: Image) -> None:
    voxels = np.zeros(grid.shape, np.uint8)
    first = _first_ijk(labels.grid, grid)[::-1]
    voxels[tuple(map(slice, first, first + labels.grid.shape))] = labels.voxels
    output.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_frame))
    output.SetAndObserveImageData(fill_image_data(vtk.vtkImageData(), voxels, copy=True))
    output.CreateDefaultDisplayNodes()
    if not output.GetAttribute(REVIEW):
        colours = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", "Parotid colours")
        colours.SetTypeToUser()
        colours.HideFromEditorsOff()  # Hidden tables are not saved with the scene.
        colours.SetNumberOfColors(len(Side) + 1)
        colours.SetColor(0, "Background", 0, 0, 0, 0)
        for side in Side:
            colours.SetColor(side, side.structure_name, *_colour(side), 1)
        output.GetDisplayNode().SetAndObserveColorNodeID(colours.GetID())


def _store_segments(output: Any, grid: Grid, masks: dict[Side, Image | None], marks: dict[str, str]) -> None:
    segmentation, matrix = output.GetSegmentation(), slicer.util.vtkMatrixFromArray(grid.ijk_to_frame)
    output.CreateDefaultDisplayNodes()
    if not segmentation.GetNumberOfSegments():
        converter = slicer.vtkSegmentationConverter
        geometry = converter.SerializeImageGeometry(matrix, [end for n in grid.shape[::-1] for end in (0, n - 1)])
        segmentation.SetSourceRepresentationName(LABELMAP_REPRESENTATION)
        segmentation.SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
    for side, mask in masks.items():
        if old := _segment_id(output, side):
            segmentation.RemoveSegment(old)
        if not mask:
            continue
        data = fill_image_data(slicer.vtkOrientedImageData(), mask.voxels, _first_ijk(mask.grid, grid), copy=True)
        data.SetImageToWorldMatrix(matrix)
        segment = slicer.vtkSegment()  # A layer of its own, so that it takes no voxel from another segment.
        segment.SetName(side.structure_name)
        segment.SetColor(*_colour(side))
        segment.SetNameAutoGenerated(False)  # or the terminology dialog would replace it
        segment.SetColorAutoGenerated(False)
        segment.SetTag(TERMINOLOGY, side.terminology)
        segment.SetTag(provenance.TAG, marks[side.word])
        segment.AddRepresentation(LABELMAP_REPRESENTATION, data)
        taken = segmentation.GetSegment(side.structure_name)
        if not segmentation.AddSegment(segment, "" if taken else side.structure_name):
            raise ParotidSegError(f"Slicer could not add the {side.word} gland to the output; choose a new one")


def _tag(output: Any, segment_id: str | None, name: str) -> str:
    value = vtk.reference("")
    output.GetSegmentation().GetSegment(segment_id).GetTag(name, value)
    return str(value)


def _segment_id(output: Any, side: Side) -> str | None:
    segmentation = output.GetSegmentation()
    names = {each: segmentation.GetSegment(each).GetName() or "" for each in segmentation.GetSegmentIDs()}
    found = [each for each, name in names.items() if segment_side(name, _tag(output, each, TERMINOLOGY)) is side]
    if len(found) > 1:
        raise ParotidSegError(
            f"several segments could be the {side.word} gland: {', '.join(map(names.__getitem__, found))}; "
            'add "old" to the names of all but one'
        )
    return found[0] if found else None


def _segment_mask(output: Any, side: Side) -> Image | None:
    if not (segment_id := _segment_id(output, side)):
        return None
    data, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    # The node's call gives this segment alone; the logic's gives every segment that shares its layer.
    if not (output.CreateBinaryLabelmapRepresentation() and output.GetBinaryLabelmapRepresentation(segment_id, data)):
        raise ParotidSegError("Slicer could not turn a parotid segment into a label map")
    if data.IsEmpty():
        return None
    data.GetImageToWorldMatrix(matrix)
    extent = data.GetExtent()
    box = tuple(slice(extent[axis], extent[axis + 1] + 1) for axis in (4, 2, 0))
    grid = Grid((), slicer.util.arrayFromVTKMatrix(matrix), output.GetParentTransformNode()).part(box)
    return Image(numpy_support.vtk_to_numpy(data.GetPointData().GetScalars()).reshape(grid.shape) > 0, grid).cropped()


def _label_map(output: Any) -> Image | None:
    data = output.GetImageData()
    return volume_image(output).cropped() if data and data.GetNumberOfPoints() else None


def _fingerprints(output: Any, sides: Iterable[Side]) -> set[str]:
    images = [_label_map(output)] if _is_label_map(output) else [_segment_mask(output, side) for side in sides]
    return {_fingerprint(image) for image in images if image}


def _fingerprint(image: Image) -> str:
    """Of the voxels and, to a hundredth of a millimetre, of their place, which a saved scene rounds."""
    place = image.grid.shape, np.rint(image.grid.ijk_to_frame * 100).astype(int).tolist()
    return hashlib.sha256(repr(place).encode() + image.voxels.tobytes()).hexdigest()[:16]
