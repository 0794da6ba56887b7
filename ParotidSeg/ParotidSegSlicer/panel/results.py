"""The Results section: the review aids, and what to do next with the glands."""

from collections.abc import Callable
from typing import Any

from ParotidSegLib.sides import Side

from .. import dicom, views, work
from ..output import SEGMENTATION, review_of
from . import controls
from .activity import Activity
from .inputs import Inputs

REPLACEABLE = "replace that case"  # the command's words for a CT that was added before


class ResultsSection:
    def __init__(
        self, parent_layout: Any, inputs: Inputs, activity: Activity, on_case_added: Callable[[str], None]
    ) -> None:
        self._inputs, self._activity, self._on_case_added = inputs, activity, on_case_added
        self._glands: list[dict[str, Any]] = []
        self.box, self._layout = controls.section(parent_layout, "Results")
        self.table = controls.table(("Gland", "Volume", "Mean HU", "Confidence"), len(Side))
        self.table.toolTip = "As computed, before any edit. Click a gland to centre the slices on it."
        self.table.connect("cellClicked(int,int)", self._centre)
        self.reasons = controls.label()
        self.edit_button = controls.button("Edit", "Correct the glands in the Segment Editor.", self._edit)
        self.export_button = controls.button(
            "Export RTSTRUCT...", "Save the glands, as edited, for a planning system.", self._export
        )
        self.add_button = controls.button(
            "Add to atlas...", "Add this CT and its corrected glands to your atlas.", self._add
        )
        caution = controls.label("Research software. A clinician must review every contour.")
        buttons = controls.row(self.edit_button, self.export_button, self.add_button)
        for widget in (self.table, self.reasons, caution, buttons):
            self._layout.addWidget(widget)

    def refresh(self) -> None:
        ct, output = self._inputs.ct.currentNode(), self._inputs.output.currentNode()
        self._glands = review_of(output) if output else []
        controls.fill_table(self.table, [_cells(gland) for gland in self._glands])
        reasons = [f"{gland['side'].title()}: {reason}" for gland in self._glands for reason in gland["reasons"]]
        self.reasons.text = "\n".join(["Reasons to look twice", *reasons])
        self.reasons.visible = bool(reasons)
        self.edit_button.enabled = bool(ct and output and output.IsA(SEGMENTATION))
        self.export_button.enabled = self.add_button.enabled = bool(ct and output) and not self._activity.busy

    def _centre(self, row: int, _column: int) -> None:
        views.centre_slices(self._inputs.output.currentNode(), Side[self._glands[row]["side"].upper()])

    def _edit(self) -> None:
        views.open_segment_editor(self._inputs.output.currentNode(), self._inputs.ct.currentNode())

    def _export(self) -> None:
        ct, output = self._inputs.ct.currentNode(), self._inputs.output.currentNode()
        with self._activity.under(self._layout):
            dicom.instance_uids(ct)  # Say why not before asking where.
            path, overwrite = controls.choose_new_file("Export RTSTRUCT", "parotids.dcm", "DICOM (*.dcm)")

            def exported(sides: list[Side]) -> None:
                self._activity.say(f"Exported {' and '.join(side.structure_name for side in sides)} to {path}")

            if path:
                self._activity.start(work.export_rtstruct(output, ct, path, overwrite), exported)

    def _add(self) -> None:
        with self._activity.under(self._layout):
            atlas = self._inputs.atlas_in_use or controls.choose_folder("Add to this atlas", self._inputs.atlas.path)
            if atlas and controls.ask(
                f"Copy this CT and its glands, as they are now, to the atlas {atlas}?\n\n"
                "The model learns from these contours, so add them only after you have reviewed and corrected them."
            ):
                self._add_case(self._inputs.output.currentNode(), self._inputs.ct.currentNode(), atlas, False)

    def _add_case(self, output: Any, ct: Any, atlas: str, overwrite: bool) -> None:
        def added(case: str) -> None:
            self._activity.say(f"Saved as {case} in {atlas}. The next run with this atlas learns from it.")
            self._on_case_added(atlas)

        def refused(error: Exception) -> None:
            if REPLACEABLE not in str(error):
                self._activity.fail(error)
            elif controls.ask("The atlas already holds this CT. Replace its contours with these?"):
                self._add_case(output, ct, atlas, True)
            else:
                self._activity.say("The atlas already holds this CT, and is unchanged.")

        self._activity.start(work.add_case(output, ct, atlas, overwrite), added, refused)


def _cells(gland: dict[str, Any]) -> list[str]:
    mean_hu = f"{gland['mean_hu']:.0f}" if gland["volume_ml"] else ""
    confidence = f"{gland['confidence']:.2f}" + (", look twice" if gland["reasons"] else "")
    return [gland["side"].title(), f"{gland['volume_ml']:.1f} ml", mean_hu, confidence]
