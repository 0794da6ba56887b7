"""The file that Slicer loads. It names the module's classes, which live in ParotidSegSlicer."""

from typing import Any

from ParotidSegSlicer.logic import ParotidSegLogic
from ParotidSegSlicer.panel.widget import ParotidSegWidget
from ParotidSegSlicer.selftest import ParotidSegTest
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

__all__ = ["ParotidSeg", "ParotidSegLogic", "ParotidSegTest", "ParotidSegWidget"]


class ParotidSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "ParotidSeg"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations", "SegmentEditor", "Volumes"]
        parent.contributors = ["The ParotidSeg contributors"]
        parent.helpText = (
            "Outlines the parotid glands on a head-and-neck planning CT. Choose the CT and click Segment. "
            "This is research software: a clinician must review every contour before it is used."
        )
        parent.acknowledgementText = (
            "The methods follow Wachinger et al. (non-local means) and Fritscher et al. (patch forests). "
            "The built-in model and the sample come from the OpenKBP data (Babier et al., Medical Physics, 2021)."
        )
