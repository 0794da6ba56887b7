"""The Atlas section: the chosen atlas's cases with their problems, and saving a model trained on it."""

from typing import Any

from ParotidSegLib.sides import Side

from .. import installer, work
from ..tasks import Job, Task
from . import controls
from .activity import Activity, sentence
from .inputs import Inputs


class AtlasSection:
    def __init__(self, parent_layout: Any, inputs: Inputs, activity: Activity) -> None:
        self._inputs, self._activity = inputs, activity
        self._job: Job | None = None
        self._shown: tuple[str, bool] | None = None
        self.box, self._layout = controls.section(parent_layout, "Atlas")
        self.summary = controls.label()
        self.table = controls.table(("Case", "Left (ml)", "Right (ml)", "Problems"), 4)
        self.check_button = controls.button("Check again", "Read the atlas folder again.", self.check)
        self.train_button = controls.button("Save model...", "Train on the atlas and save the model.", self._train)
        for widget in (self.summary, self.table, controls.row(self.check_button, self.train_button)):
            self._layout.addWidget(widget)

    @property
    def busy(self) -> bool:
        return bool(self._job and self._job.running)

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
        if atlas := self._inputs.atlas_in_use:
            self.summary.text = "Reading the atlas"
            self._job = Job(
                _read(atlas), lambda _: None, self._show, lambda error: self.summary.setText(sentence(error))
            )

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def _show(self, cases: list[dict[str, Any]]) -> None:
        troubled = sum(bool(case["problems"]) for case in cases)
        self.summary.text = f"Cases: {len(cases)}. With problems: {troubled}."
        rows = []
        for case in sorted(cases, key=lambda case: not case["problems"]):
            volumes = [f"{ml:.1f}" if (ml := case[f"{side.word}_ml"]) else "none" for side in Side]
            rows.append([case["name"], *volumes, "\n".join(case["problems"])])
        controls.fill_table(self.table, rows)

    def _train(self) -> None:
        with self._activity.under(self._layout):
            settings = self._inputs.options.settings()
            path, overwrite = controls.choose_new_file("Save the model", "model.parotidseg", controls.MODEL_FILES)
            if path:
                self._activity.start(
                    work.train(self._inputs.atlas_in_use, path, settings, overwrite),
                    lambda result: self._activity.say(f"Trained on {result['cases']} cases and saved {path}"),
                )


def _read(atlas: str) -> Task[list[dict[str, Any]]]:
    installer.require_packages("click Segment to install them")
    return (yield from work.check_atlas(atlas))
