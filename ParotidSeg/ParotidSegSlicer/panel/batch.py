"""The Batch section: a folder of scans, with the model chosen above and without loading them into the scene."""

from collections.abc import Callable
from typing import Any

import qt

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.events import BatchResult

from .. import work
from . import controls
from .activity import Activity
from .choices import changed
from .inputs import Inputs

FORMATS = ("nrrd", "seg.nrrd", "nii.gz", "mha", "dcm")
DEFAULTS = {"scans": "", "out": "", "format": FORMATS[0], "add_to_sets": False}


class BatchSection:
    def __init__(self, parent_layout: Any, inputs: Inputs, activity: Activity, on_change: Callable[[], None]) -> None:
        self._inputs, self._activity = inputs, activity
        self._sheet = ""
        self.box, layout = controls.section(parent_layout, "Batch", collapsed=True)
        self.scans = controls.PathField("The folder of scans: image files, or any tree of DICOM", on_change)
        self.out = controls.PathField("The folder for the results", on_change)
        self.format = controls.combo(FORMATS, "dcm is an RTSTRUCT, and needs DICOM scans.")
        self.format.connect("currentIndexChanged(int)", lambda _: on_change())
        self.add_to_sets = qt.QCheckBox("Add to each scan's structure set")
        self.add_to_sets.toolTip = "With the format dcm, each result is a copy of the scan's RTSTRUCT with the glands."
        self.add_to_sets.connect("toggled(bool)", lambda _: on_change())
        self.overwrite = qt.QCheckBox("Replace existing results")
        self.overwrite.toolTip = "Otherwise a batch that was stopped goes on from where it was."
        self.run_button = controls.button("Run batch", "Segment both glands of every scan.", self._run)
        self.sheet_button = controls.button("Open contact sheet", "The least confident cases come first.", self._open)
        form = controls.form(layout)
        form.addRow("Scans:", self.scans.widget)
        form.addRow("Results:", self.out.widget)
        form.addRow("Format:", self.format)
        form.addRow("", self.add_to_sets)
        form.addRow("", self.overwrite)
        layout.addWidget(controls.row(self.run_button, self.sheet_button))

    def refresh(self) -> None:
        self.run_button.enabled = not self._activity.busy
        self.sheet_button.enabled = bool(self._sheet)
        self.add_to_sets.enabled = self.format.currentText == "dcm"

    def state(self) -> dict[str, Any]:
        values = {"scans": self.scans.path, "out": self.out.path, "format": self.format.currentText}
        return changed(values | {"add_to_sets": self.add_to_sets.checked}, DEFAULTS)

    def restore(self, state: dict[str, Any]) -> None:
        state = DEFAULTS | state
        self.scans.edit.text, self.out.edit.text = state["scans"], state["out"]
        self.format.currentText = state["format"]
        self.add_to_sets.checked = state["add_to_sets"]

    def _run(self) -> None:
        with self._activity.under(self.box):
            scans, out, source = self.scans.path, self.out.path, self._inputs.source()
            if not (scans and out):
                raise ParotidSegError("choose the folder of scans and the folder for the results")
            add_to_sets = self.add_to_sets.enabled and self.add_to_sets.checked
            file_format, overwrite = self.format.currentText, self.overwrite.checked
            task = work.batch(scans, out, source, file_format, None, None, overwrite, add_to_sets)
            self._activity.start(task, self._done)

    def _done(self, result: BatchResult) -> None:
        self._sheet = result["sheet"]
        text = "Segmented: {done}. Already done: {skipped}. Failed: {failed}. Not scans: {passed_over}. See {summary}"
        self._activity.say(text.format_map(result), alarming=bool(result["failed"]))
        self.refresh()

    def _open(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(self._sheet))
