"""The panel: it joins the sections, runs Segment, and remembers the choices in Slicer's settings and in the scene."""

from typing import Any

import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from .. import installer, views, work
from .. import output as outputs
from ..logic import ParotidSegLogic
from ..standby import Standby
from ..tasks import timer
from . import choices, controls
from .activity import Activity
from .atlas import AtlasSection
from .batch import BatchSection
from .commissioning import CommissioningSection
from .inputs import BOTH, Inputs
from .results import ResultsSection

SETTINGS_KEY, PARAMETER = "ParotidSeg/Choices", "Choices"


class ParotidSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.logic = ParotidSegLogic()
        self._restoring = self._is_shown = False
        self._standby = Standby()
        self._box, first = controls.section(self.layout, "Segment")
        self.activity = Activity(self.layout, self._activity_changed)
        self._show_soon = timer(self._box, 0, self._show, once=True)
        self.advanced_box, advanced = controls.section(self.layout, "Advanced", collapsed=True)
        self.inputs = Inputs(first, advanced, self._changed, self._load_sample)
        self.segment_button = controls.button("Segment", "Outline the parotid glands.", self._segment)
        self.segment_button.minimumHeight = 34
        first.addWidget(self.segment_button)
        self.results = ResultsSection(self.layout, self.inputs, self.activity, self._case_added)
        self.atlas = AtlasSection(self.layout, self.inputs, self.activity)
        self.batch = BatchSection(self.layout, self.inputs, self.activity, self._changed)
        self.commissioning = CommissioningSection(self.layout, self.inputs, self.activity, self._changed)
        self.layout.addStretch(1)

        scene = slicer.mrmlScene
        for selector, on_change in (
            (self.inputs.ct, self._ct_changed),
            (self.inputs.output, self._output_changed),
            (self.results.dose.selector, lambda _: self._changed()),
        ):
            selector.setMRMLScene(scene)
            selector.connect("currentNodeChanged(vtkMRMLNode*)", on_change)
        self._ct = self.inputs.ct.currentNode()
        self._observers = [
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._node_leaves),
            *(scene.AddObserver(event, self._hold) for event in (scene.StartImportEvent, scene.StartCloseEvent)),
            # A low priority, so that the selectors already list the scene's nodes.
            *(scene.AddObserver(event, self._restore, -1) for event in (scene.EndImportEvent, scene.EndCloseEvent)),
        ]
        self._restore()

    def enter(self) -> None:
        """Slicer calls this when the user opens the module, and `exit` when they go to another."""
        self._is_shown = True
        self._stand_by()

    def exit(self) -> None:
        self._is_shown = False
        self._standby.stop()

    def cleanup(self) -> None:
        """Slicer calls this when it quits or reloads the module."""
        self.exit()
        self.activity.cancel()
        self.atlas.cancel()
        self.results.glands.follow(None, None)
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)

    def _activity_changed(self) -> None:
        self._refresh()
        self._stand_by()

    def _stand_by(self) -> None:
        if self._is_shown and not self.activity.busy and not installer.missing_packages():
            self._standby.start()

    def _refresh(self) -> None:
        self.segment_button.enabled = bool(self.inputs.ct.currentNode()) and not self.activity.busy
        self.inputs.sample_button.enabled = not self.activity.busy
        for part in (self.inputs, self.results, self.atlas, self.batch, self.commissioning):
            part.refresh()

    def _changed(self) -> None:
        if self._restoring:
            return
        text = choices.to_text(self.inputs.state(), self.batch.state(), self.commissioning.state())
        slicer.app.userSettings().setValue(SETTINGS_KEY, text)
        node = self.logic.getParameterNode()
        node.SetParameter(PARAMETER, text)
        node.SetNodeReferenceID("CT", self.inputs.ct.currentNodeID or None)
        node.SetNodeReferenceID("Output", self.inputs.output.currentNodeID or None)
        node.SetNodeReferenceID("Dose", self.results.dose.selector.currentNodeID or None)
        self._refresh()

    def _hold(self, *_event: Any) -> None:
        """While a scene loads or closes, the selectors change by themselves; that must not overwrite its choices."""
        self._restoring = True

    def _restore(self, *_event: Any) -> None:
        node = self.logic.getParameterNode()
        stored = node.GetParameter(PARAMETER) or slicer.app.userSettings().value(SETTINGS_KEY)
        inputs, batch, commissioning = choices.from_text(stored)
        self._hold()
        try:
            self.inputs.restore(inputs)
            self.batch.restore(batch)
            self.commissioning.restore(commissioning)
            if ct := node.GetNodeReference("CT"):
                self.inputs.ct.setCurrentNode(ct)
            self.inputs.output.setCurrentNode(node.GetNodeReference("Output"))
            self.results.dose.selector.setCurrentNode(node.GetNodeReference("Dose"))
        finally:
            self._restoring = False
        self._changed()

    def _ct_changed(self, ct: Any) -> None:
        """Never leave one patient's side, dose or result chosen beside another's CT."""
        if ct is self._ct:  # The selector also signals when a node is renamed, or one listed earlier is deleted.
            return
        self._ct = ct
        self.inputs.side.currentText = BOTH
        self.results.dose.selector.setCurrentNode(None)
        output = self.inputs.output.currentNode()
        if not (output and ct and outputs.ct_of(output) is ct):
            nodes = [
                *slicer.util.getNodesByClass(outputs.LABEL_MAP),
                *slicer.util.getNodesByClass(outputs.SEGMENTATION),
            ]
            own = [node for node in nodes if ct and outputs.ct_of(node) is ct and outputs.review_of(node)]
            self.inputs.output.setCurrentNode(own[-1] if own else None)
        self._changed()

    def _output_changed(self, output: Any) -> None:
        ct = outputs.ct_of(output) if output else None
        if ct and ct is not self.inputs.ct.currentNode() and outputs.review_of(output):
            self.inputs.ct.setCurrentNode(ct)
        self._changed()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _node_leaves(self, _scene: Any, _event: str, node: Any) -> None:
        """The selector would fall on the next in its list, which may be another patient's result or dose."""
        for selector in (self.inputs.output, self.results.dose.selector):
            if node is selector.currentNode():
                selector.setCurrentNode(None)

    def _load_sample(self) -> None:
        with self.activity.under(self._box):
            volume = self.logic.load_sample()
            self.inputs.ct.setCurrentNode(volume)
            views.show_ct(volume, fit=True)

    def _segment(self) -> None:
        inputs = self.inputs
        with self.activity.under(self._box):
            ct, output, side, source = (
                inputs.ct.currentNode(),
                inputs.output.currentNode(),
                inputs.chosen_side,
                inputs.source(),
            )
            edits = outputs.edits(output, work.sides_named(side))
            if edits and not controls.ask(
                "The output holds outlines that were edited or made elsewhere. Replace them?\n\n"
                "No keeps them, and puts the new glands in a new segmentation."
            ):
                output = None
            self.activity.start(work.segment(ct, output, source, side, edits, self._standby), self._segmented)

    def _segmented(self, output: Any) -> None:
        self.inputs.output.setCurrentNode(output)
        self.results.glands.measure()
        absent = " or ".join(gland["side"] for gland in outputs.review_of(output) if not gland["volume_ml"])
        finding = f" No {absent} gland was found." if absent else ""
        self.activity.say(f"Done.{finding} Review the contours on every slice.")
        self._show_soon.start()  # Let the window breathe before the 3D surfaces.

    def _show(self) -> None:
        if output := self.inputs.output.currentNode():
            views.show_glands(output)

    def _case_added(self, atlas: str) -> None:
        self.inputs.atlas.edit.text = atlas
        self._changed()
        self.atlas.check()
