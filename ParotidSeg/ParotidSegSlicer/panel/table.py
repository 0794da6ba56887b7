"""The results table, with the reasons and the doses under it, which follow every edit."""

from itertools import product
from typing import Any

import slicer

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.sides import Side

from .. import views
from ..glands import Gland, glands_of
from ..output import ct_of
from ..tasks import timer
from . import controls
from .activity import sentence
from .dose import DoseLines

EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    "ModifiedEvent",  # which is all that `slicer.util.arrayFromVolumeModified` sends
)
QUIET_MS = 200
"""The glands are measured once edits pause for this long, so that painting is not held up."""


class GlandTable:
    def __init__(self, layout: Any) -> None:
        self._output: Any = None
        self._ct: Any = None
        self._dose: Any = None
        self._observers: list[tuple[Any, int]] = []
        self._sides: list[Side] = []
        self.widget = controls.table(("Gland", "Volume", "Mean HU", "Confidence"), len(Side))
        self.widget.toolTip = "Click a gland to centre the slices on it."
        self.widget.connect("cellClicked(int,int)", lambda row, _: views.centre_slices(self._output, self._sides[row]))
        self.reasons = controls.label()
        layout.addWidget(self.widget)
        layout.addWidget(self.reasons)
        self.reasons.hide()
        self.dose = DoseLines(layout)
        self._quiet = timer(self.widget, QUIET_MS, self.measure, once=True)

    def follow(self, output: Any, ct: Any) -> None:
        dose = self.dose.selector.currentNode() if output else None
        if output is self._output and ct is self._ct and dose is self._dose:
            return
        for node, observer in self._observers:
            node.RemoveObserver(observer)
        self._output, self._ct, self._dose = output, ct, dose
        watched = product(filter(None, (output, dose)), EDIT_EVENTS)
        self._observers = [(node, node.AddObserver(event, self._edited)) for node, event in watched]
        self.measure()

    def measure(self) -> None:
        self._quiet.stop()
        try:
            glands = glands_of(self._output) if self._output else []
            lines = [line for gland in glands for line in _reasons(gland)]
            text = "\n".join(["Reasons to look twice", *lines]) if lines else ""
        except ParotidSegError as error:
            glands, text = [], sentence(error)
        self._sides = [gland.side for gland in glands]
        ct = (ct_of(self._output) or self._ct) if glands else None
        controls.fill_table(self.widget, [_cells(gland, ct) for gland in glands])
        self.dose.show(glands, ct)
        self.reasons.text, self.reasons.visible = text, bool(text)

    def _edited(self, *_event: Any) -> None:
        self._quiet.start()


def _cells(gland: Gland, ct: Any) -> list[str]:
    volume_ml, mean_hu = gland.measures(ct)
    if not gland.computed:
        state = "made elsewhere"
    elif gland.edited:
        state = "edited" if gland.mask else "removed"
    elif not gland.mask:
        state = "not found"
    else:
        state = f"{gland.computed['confidence']:.2f}" + (", look twice" if gland.computed["reasons"] else "")
    volume = f"{volume_ml:.1f} ml" if gland.mask else "none"
    return [gland.side.word.title(), volume, "" if mean_hu is None else str(round(mean_hu)), state]


def _reasons(gland: Gland) -> list[str]:
    name = gland.side.word.title() + (", before the edit" if gland.edited else "")
    return [f"{name}: {reason}" for reason in gland.computed["reasons"]] if gland.computed else []
