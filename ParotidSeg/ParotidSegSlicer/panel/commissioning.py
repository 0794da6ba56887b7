"""The Commissioning section: score the model chosen above on contoured cases, and open the report."""

from collections.abc import Callable
from typing import Any

import qt

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.events import EvaluateResult

from .. import work
from . import controls
from .activity import Activity
from .choices import changed
from .inputs import Inputs

DEFAULTS = {"cases": "", "out": "", "tolerances": ""}


class CommissioningSection:
    def __init__(self, parent_layout: Any, inputs: Inputs, activity: Activity, on_change: Callable[[], None]) -> None:
        self._inputs, self._activity = inputs, activity
        self._report = ""
        self.box, layout = controls.section(parent_layout, "Commissioning", collapsed=True)
        self.cases = controls.PathField("Cases that a clinician has contoured, with their doses if any", on_change)
        self.out = controls.PathField("The folder for the report", on_change)
        self.tolerances = qt.QLineEdit()
        self.tolerances.placeholderText = "none; try dice=0.8"
        self.tolerances.toolTip = (
            "Limits on the means, such as dice=0.8 abs_dose_error_gy=2. worst:dice=0.6 limits every gland.\n"
            "With none, the report gives no verdict."
        )
        self.tolerances.connect("editingFinished()", on_change)
        self.overwrite = qt.QCheckBox("Replace an existing report")
        self.run_button = controls.button("Make report", "Score the model that is chosen above.", self._run)
        self.report_button = controls.button("Open report", "Open the last report, to read or print it.", self._open)
        form = controls.form(layout)
        form.addRow("Cases:", self.cases.widget)
        form.addRow("Report:", self.out.widget)
        form.addRow("Tolerances:", self.tolerances)
        form.addRow("", self.overwrite)
        layout.addWidget(controls.row(self.run_button, self.report_button))

    def refresh(self) -> None:
        self.run_button.enabled = not self._activity.busy
        self.report_button.enabled = bool(self._report)

    def state(self) -> dict[str, Any]:
        return changed({"cases": self.cases.path, "out": self.out.path, "tolerances": self.tolerances.text}, DEFAULTS)

    def restore(self, state: dict[str, Any]) -> None:
        state = DEFAULTS | state
        self.cases.edit.text, self.out.edit.text = state["cases"], state["out"]
        self.tolerances.text = state["tolerances"]

    def _run(self) -> None:
        with self._activity.under(self.box):
            cases, out, source = self.cases.path, self.out.path, self._inputs.source()
            if not (cases and out):
                raise ParotidSegError("choose the folder of contoured cases and the folder for the report")
            self._report = ""  # An earlier report must not pass for that of a run that fails.
            task = work.evaluate(cases, out, source, self.tolerances.text.split(), self.overwrite.checked)
            self._activity.start(task, self._done)

    def _done(self, result: EvaluateResult) -> None:
        self._report = result["report"]
        lines = [result["verdict"], *(f"Mean Dice: {mean:.3f}." for mean in result["mean_dice"].values())]
        lines.append(f"Failed glands: {result['failed']}. Not scored: {result['not_scored']}. See {self._report}")
        self._activity.say(" ".join(filter(None, lines)), alarming=result["passed"] is False or bool(result["failed"]))
        self.refresh()
        self._open()

    def _open(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(self._report))
