"""The Results section: the review aids, and what to do next with the glands."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import qt

from ParotidSegLib.errors import CaseExists, Unreviewed
from ParotidSegLib.events import AddCaseResult, ExportResult, LabelsResult
from ParotidSegLib.sides import Side

from .. import dicom, views, work
from ..glands import glands_of
from ..output import SEGMENTATION
from . import controls
from .activity import Activity, sentence
from .inputs import Inputs
from .table import GlandTable

_USUAL_NAMES = {side.word: side.structure_name for side in Side}


class ResultsSection:
    def __init__(
        self, parent_layout: Any, inputs: Inputs, activity: Activity, on_case_added: Callable[[str], None]
    ) -> None:
        self._inputs, self._activity, self._on_case_added = inputs, activity, on_case_added
        self.box, layout = controls.section(parent_layout, "Results")
        self.glands = GlandTable(layout)
        self.table, self.reasons = self.glands.widget, self.glands.reasons
        self.dose = self.glands.dose
        self.edit_button = controls.button("Edit", "Correct the glands in the Segment Editor.", self._edit)
        self.export_button = controls.button(
            "Export RTSTRUCT...", "Save the glands, as edited, for a planning system.", self._export
        )
        self.add_button = controls.button(
            "Add to atlas...", "Add this CT and its corrected glands to your atlas.", self._add
        )
        self.add_to_set = qt.QCheckBox("Export into a copy of an existing structure set")
        self.add_to_set.toolTip = "Export then asks for the RTSTRUCT with the plan's targets, which stays as it is."
        caution = controls.label("Research software. A clinician must review every contour.")
        buttons = controls.row(self.edit_button, self.export_button, self.add_button)
        for widget in (caution, buttons, self.add_to_set):
            layout.addWidget(widget)

    def refresh(self) -> None:
        ct, output = self._inputs.ct.currentNode(), self._inputs.output.currentNode()
        self.glands.follow(output, ct)
        self.edit_button.enabled = bool(ct and output and output.IsA(SEGMENTATION))
        self.export_button.enabled = self.add_button.enabled = bool(ct and output) and not self._activity.busy

    def _edit(self) -> None:
        views.open_segment_editor(self._inputs.output.currentNode(), self._inputs.ct.currentNode())

    def _export(self) -> None:
        ct, output = self._inputs.ct.currentNode(), self._inputs.output.currentNode()
        with self._activity.under(self.box):
            folder, original = dicom.folder_of(ct), None  # Say why not before asking where.
            if self.add_to_set.checked:
                # Archives often give DICOM files no extension.
                original = controls.choose_file("Structure set to add to", folder, "All files (*);;DICOM (*.dcm)")
                if not original:
                    return
            title = "Save the copy, with the glands, as" if original else "Export RTSTRUCT"
            if path := controls.choose_new_file(title, "parotids.dcm", "DICOM (*.dcm)"):
                self._export_to(output, ct, path, original, reviewed=False)

    def _export_to(self, output: Any, ct: Any, path: str, original: str | None, *, reviewed: bool) -> None:
        def exported(result: ExportResult) -> None:
            copy = f", a copy of {Path(original).name}" if original else ""
            self._activity.say(f"Exported {_contents(result, result['names'])} to {path}{copy}{_left_out(result)}")

        def refused(error: Exception) -> None:
            self._activity.fail(error)
            question = f"{sentence(error)}\n\nHas a clinician reviewed these contours on every slice?"
            if isinstance(error, Unreviewed) and controls.ask(question):
                self._export_to(output, ct, path, original, reviewed=True)

        self._activity.start(work.export_rtstruct(output, ct, path, True, reviewed, original), exported, refused)

    def _add(self) -> None:
        ct, output = self._inputs.ct.currentNode(), self._inputs.output.currentNode()
        with self._activity.under(self.box):
            unedited = " and ".join(gland.side.structure_name for gland in glands_of(output) if gland.may_await_review)
            atlas = self._inputs.atlas_in_use or controls.choose_folder("Add to this atlas", self._inputs.atlas.path)
            if not atlas or not controls.ask(
                f"Copy this CT and its glands, as they are now, to the atlas {atlas}?\n\n"
                "The model learns from these contours, so add them only after you have reviewed and corrected them."
            ):
                return
            reviewed = bool(unedited) and controls.ask(
                f"ParotidSeg drew {unedited}, and knows of no edit since. Has a clinician reviewed that on every slice?"
                "\n\nNo leaves unedited glands out, so that the model does not learn its own mistakes."
            )
            self._add_case(output, ct, atlas, overwrite=False, reviewed=reviewed)

    def _add_case(self, output: Any, ct: Any, atlas: str, *, overwrite: bool, reviewed: bool) -> None:
        def added(result: AddCaseResult) -> None:
            self._activity.say(
                f"Saved as {result['case']} in {atlas}, with {_contents(result, _USUAL_NAMES)}. "
                f"The next run with this atlas learns from it.{_left_out(result)}"
            )
            self._on_case_added(atlas)

        def refused(error: Exception) -> None:
            if isinstance(error, Unreviewed):
                self._activity.say("Nothing was added. Review or correct the glands first.")
            elif not isinstance(error, CaseExists):
                self._activity.fail(error)
            elif controls.ask("The atlas already holds this CT. Replace its contours with these?"):
                self._add_case(output, ct, atlas, overwrite=True, reviewed=reviewed)
            else:
                self._activity.say("The atlas already holds this CT, and is unchanged.")

        self._activity.start(work.add_case(output, ct, atlas, overwrite, reviewed), added, refused)


def _contents(result: LabelsResult, names: Mapping[str, str]) -> str:
    return " and ".join(f"{names[word]} ({origin})" for word, origin in result["origins"].items())


def _left_out(result: LabelsResult) -> str:
    return "".join(f"\nThe {word} gland was left out." for word in result["left_out"])
