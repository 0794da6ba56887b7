"""The first section and Advanced: what to segment, with which model, and into which node."""

from collections.abc import Callable
from typing import Any

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.sides import Side

from ..output import LABEL_MAP, SEGMENTATION
from ..work import Source
from . import controls
from .choices import changed
from .options import OptionFields

BUILT_IN, ATLAS, MODEL = "Built-in model", "Atlas folder", "Model file"
BOTH = "both"
DEFAULTS: dict[str, Any] = {"kind": BUILT_IN, "atlas": "", "model": "", "settings": {}}


class Inputs:
    def __init__(self, first: Any, advanced: Any, on_change: Callable[[], None], on_sample: Callable[[], None]) -> None:
        self._form, advanced_form = controls.form(first), controls.form(advanced)
        self.ct = controls.node_selector(["vtkMRMLScalarVolumeNode"], "A head-and-neck CT in Hounsfield units.")
        self.sample_button = controls.button("Load sample", "Load an average head to try the module on.", on_sample)
        self.kind = controls.combo(
            (BUILT_IN, ATLAS, MODEL),
            "Use the model that comes with the module, train on your own contoured cases, or use a saved model.\n"
            "Method, feature and the advanced settings apply to an atlas; a model carries its own.",
        )
        self.kind.connect("currentIndexChanged(int)", lambda _: on_change())
        self.atlas = controls.PathField("The folder of contoured cases", on_change)
        self.model = controls.PathField("The model file", on_change, controls.MODEL_FILES)
        self.output = controls.node_selector([SEGMENTATION, LABEL_MAP], "A segmentation or a label-map volume.")
        self.output.noneEnabled = self.output.addEnabled = self.output.renameEnabled = True
        self.output.noneDisplay = "New segmentation"
        self.output.baseName = "Parotids"
        self.side = controls.combo((BOTH, *(side.word for side in Side)), "The patient's side, as after surgery.")

        ct_row = controls.row(self.ct, self.sample_button)
        ct_row.layout().setStretch(0, 1)
        self._form.addRow("CT:", ct_row)
        self._form.addRow("Model:", self.kind)
        self._form.addRow("Atlas:", self.atlas.widget)
        self._form.addRow("File:", self.model.widget)
        advanced_form.addRow("Glands:", self.side)
        self.options = OptionFields(self._form, advanced_form, on_change)
        self._form.addRow("Output:", self.output)
        self.reset_button = controls.button("Reset", "Put the advanced settings back to their defaults.", self._reset)
        advanced.addWidget(self.reset_button)

    @property
    def atlas_in_use(self) -> str:
        return self.atlas.path if self.kind.currentText == ATLAS else ""

    @property
    def chosen_side(self) -> str | None:
        return None if self.side.currentText == BOTH else self.side.currentText

    def source(self) -> Source:
        kind = self.kind.currentText
        if kind == BUILT_IN:
            return Source()
        if not (path := (self.atlas if kind == ATLAS else self.model).path):
            raise ParotidSegError(f"choose the {kind.lower()}")
        return Source(atlas=path, settings=self.options.settings()) if kind == ATLAS else Source(model=path)

    def refresh(self) -> None:
        kind = self.kind.currentText
        controls.set_row_visible(self._form, self.atlas.widget, kind == ATLAS)
        controls.set_row_visible(self._form, self.model.widget, kind == MODEL)
        self.options.enable(kind == ATLAS)

    def state(self) -> dict[str, Any]:
        """What is remembered. The side is not: it belongs to one patient."""
        paths = {"atlas": self.atlas.path, "model": self.model.path}
        return changed({"kind": self.kind.currentText, **paths, "settings": self.options.changes()}, DEFAULTS)

    def restore(self, state: dict[str, Any]) -> None:
        state = DEFAULTS | state
        self.kind.currentText = state["kind"]
        self.atlas.edit.text, self.model.edit.text = state["atlas"], state["model"]
        self.options.restore(state["settings"])

    def _reset(self) -> None:
        self.side.currentText = BOTH
        self.options.reset_advanced()
