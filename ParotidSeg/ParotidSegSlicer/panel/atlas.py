"""The Atlas section: the chosen atlas's cases with their problems, and saving a model trained on it."""

from typing import Any

from ParotidSegLib.events import CaseResult, CheckAtlasResult

from .. import installer, work
from ..tasks import Runner, Task
from . import controls
from .activity import Activity, sentence
from .inputs import Inputs


class AtlasSection:
    def __init__(self, parent_layout: Any, inputs: Inputs, activity: Activity) -> None:
        self._inputs, self._activity = inputs, activity
        self._cases: list[CaseResult] = []
        self._shown: tuple[str, bool] | None = None
        self.box, layout = controls.section(parent_layout, "Atlas")
        self._runner = Runner(self.box)
        self.summary = controls.label()
        self.table = controls.table(("Case", "Left (ml)", "Right (ml)", "Problems"), 4)
        self.table.toolTip = "Click a case to read all its problems."
        self.table.connect("cellClicked(int,int)", self._show_case)
        self.details = controls.text_box()
        self.check_button = controls.button("Check again", "Read the atlas folder again.", self.check)
        self.train_button = controls.button("Save model...", "Train on the atlas and save the model.", self._train)
        for widget in (self.summary, self.table, self.details, controls.row(self.check_button, self.train_button)):
            layout.addWidget(widget)

    @property
    def busy(self) -> bool:
        return self._runner.busy

    def refresh(self) -> None:
        atlas = self._inputs.atlas_in_use
        self.box.visible = bool(atlas)
        self.train_button.enabled = not self._activity.busy
        wanted = atlas, bool(atlas and installer.missing_packages())
        if wanted != self._shown:
            self._shown = wanted
            self.check()

    def check(self) -> None:
        """List the cases in a job of its own, so that Segment need not wait."""
        self.cancel()
        controls.fill_table(self.table, [])
        self._show_details([])
        if atlas := self._inputs.atlas_in_use:
            self.summary.text = "Reading the atlas"
            self._runner.start(_read(atlas), self._show, lambda error: self.summary.setText(sentence(error)))

    def cancel(self) -> None:
        self._runner.cancel()

    def _show(self, result: CheckAtlasResult) -> None:
        self._cases = sorted(result["cases"], key=lambda case: not case["problems"])
        troubled = sum(bool(case["problems"]) for case in self._cases)
        self.summary.text = f"Cases: {len(self._cases)}. With problems: {troubled}."
        rows = []
        for case in self._cases:
            volumes = [f"{ml:.1f}" if ml else "none" for ml in (case["left_ml"], case["right_ml"])]
            rows.append([case["name"], *volumes, "; ".join(case["problems"])])
        controls.fill_table(self.table, rows)
        self._show_details(result["passed_over"])

    def _show_case(self, row: int, _column: int) -> None:
        self._show_details([self._cases[row]["name"], *(self._cases[row]["problems"] or ["no problem"])])

    def _show_details(self, lines: list[str]) -> None:
        self.details.plainText = "\n".join(lines)
        self.details.visible = bool(lines)

    def _train(self) -> None:
        with self._activity.under(self.box):
            settings = self._inputs.options.settings()
            if path := controls.choose_new_file("Save the model", "model.parotidseg", controls.MODEL_FILES):
                self._activity.start(
                    work.train(self._inputs.atlas_in_use, path, settings, overwrite=True),
                    lambda result: self._activity.say(f"Trained on {result['cases']} cases and saved {path}"),
                )


def _read(atlas: str) -> Task[CheckAtlasResult]:
    installer.require_packages("click Segment to install them")
    return (yield from work.check_atlas(atlas))
