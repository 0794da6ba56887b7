"""The calls for Slicer's Python console. Each waits for its result, or raises ParotidSegError."""

from collections.abc import Sequence
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from ParotidSegLib import events
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.settings import Settings

from . import LIBRARY, installer, views, work
from . import output as outputs
from .glands import glands_of
from .standby import Standby
from .tasks import Event, T, Task, wait
from .work import Location, Source

SAMPLE = LIBRARY / "data" / "sample.nrrd"
DEFAULTS = Settings()


class Review(events.GlandResult):
    edited: bool


class ParotidSegLogic(ScriptedLoadableModuleLogic):
    """With neither `model` nor `atlas`, a call uses the built-in model. `settings` go with an atlas only."""

    def on_event(self, event: Event) -> None:
        """Prints the notes. Replace it to follow progress, and raise Cancelled from it to stop the call."""
        if "note" in event:
            print(event["note"])

    def install_packages(self) -> None:
        """Download and install the missing packages, without asking."""
        wait(installer.install_packages(), self.on_event)

    def load_sample(self) -> Any:
        """Load the embedded sample, an average head, and return its volume node."""
        volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(SAMPLE), "Sample head")
        if not volume:
            raise ParotidSegError(f"cannot read {SAMPLE}; install the extension again")
        return volume

    def segment(
        self,
        volume: Any,
        output: Any = None,
        *,
        model: Location | None = None,
        atlas: Location | None = None,
        settings: Settings = DEFAULTS,
        side: str | None = None,
        overwrite: bool = False,
    ) -> Any:
        """Outline the glands in a segmentation or label-map node, by default a new segmentation, and return it."""
        edits = outputs.edits(output, work.sides_named(side))
        if edits and not overwrite:
            raise ParotidSegError("the output holds edited outlines; choose another, or pass overwrite=True")
        return self._wait(work.segment(volume, output, Source(model, atlas, settings), side, edits, Standby()))

    def review(self, output: Any) -> list[Review]:
        """For each gland of a run: volume and mean HU as they are now; confidence and reasons as they were computed."""
        reviews: list[Review] = []
        for gland in glands_of(output):
            if gland.computed:
                volume_ml, mean_hu = gland.measures(outputs.ct_of(output))
                reviews.append({**gland.computed, "volume_ml": volume_ml, "mean_hu": mean_hu, "edited": gland.edited})
        return reviews

    def show(self, output: Any) -> None:
        """Show a result as the panel does."""
        views.show_glands(output)

    def export_rtstruct(
        self,
        output: Any,
        volume: Any,
        path: Location,
        *,
        add_to: Location | None = None,
        overwrite: bool = False,
        reviewed: bool = False,
    ) -> events.ExportResult:
        """Write the glands as edited, alone or in a copy of the set `add_to`. The CT must have come from DICOM."""
        return self._wait(work.export_rtstruct(output, volume, path, overwrite, reviewed, add_to))

    def add_case(
        self, output: Any, volume: Any, atlas: Location, *, overwrite: bool = False, reviewed: bool = False
    ) -> str:
        """Add the CT and its glands to an atlas, and return the case's name. An unedited gland must be `reviewed`."""
        return self._wait(work.add_case(output, volume, atlas, overwrite, reviewed))["case"]

    def check_atlas(self, atlas: Location) -> list[events.CaseResult]:
        """What was matched in each case, and its problems. What is no case goes to `on_event` as a note."""
        result = self._wait(work.check_atlas(atlas))
        for text in result["passed_over"]:
            self.on_event({"note": text})
        return result["cases"]

    def train(
        self, atlas: Location, model: Location, *, settings: Settings = DEFAULTS, overwrite: bool = False
    ) -> events.TrainResult:
        """Write a model file. Returns its path and the number of cases."""
        return self._wait(work.train(atlas, model, settings, overwrite))

    def batch(
        self,
        folder: Location,
        out: Location,
        *,
        model: Location | None = None,
        atlas: Location | None = None,
        settings: Settings = DEFAULTS,
        file_format: str = "nrrd",
        side: str | None = None,
        jobs: int | None = None,
        add_to_sets: bool = False,
        overwrite: bool = False,
    ) -> events.BatchResult:
        """Segment a folder of scans. A bad case does not raise: the result counts done, skipped and failed."""
        source = Source(model, atlas, settings)
        return self._wait(work.batch(folder, out, source, file_format, side, jobs, overwrite, add_to_sets))

    def cross_validate(
        self,
        atlas: Location,
        out: Location,
        *,
        settings: Settings = DEFAULTS,
        folds: int | None = None,
        compare: Sequence[str] = (),
        overwrite: bool = False,
    ) -> events.CrossValidateResult:
        """Score the settings, and others such as "method=nlm", on the atlas. Returns report and mean_dice."""
        result = self._wait(work.cross_validate(atlas, out, settings, folds, compare, overwrite))
        if failed := result["failed"]:
            raise ParotidSegError(f"{failed} glands failed and count with a Dice of 0; {result['report']} says why")
        return result

    def _wait(self, task: Task[T]) -> T:
        installer.require_packages("call install_packages(), or click Segment in the panel")
        return wait(task, self.on_event)
