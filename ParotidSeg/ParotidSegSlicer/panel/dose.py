"""The choice of a dose volume, and the lines that say what each gland receives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ParotidSegLib.errors import ParotidSegError

from ..glands import Gland
from . import controls
from .activity import sentence

if TYPE_CHECKING:
    from ParotidSegLib.dose.distribution import GlandDose


class DoseLines:
    def __init__(self, layout: Any) -> None:
        self.selector = controls.node_selector(["vtkMRMLScalarVolumeNode"], "The plan's total dose, in Gy.")
        self.selector.noneEnabled = True
        controls.form(layout).addRow("Dose:", self.selector)
        self.lines = controls.label()
        layout.addWidget(self.lines)
        self.lines.hide()

    def show(self, glands: Sequence[Gland], ct: Any) -> None:
        lines = []
        if (volume := self.selector.currentNode()) and glands:
            from ..dose import SceneDose  # scipy is too slow to import while Slicer starts.

            try:
                dose = SceneDose(volume, ct)
                lines = [f"{one.side.word.title()}: {_words(dose.of_gland(one.mask))}" for one in glands if one.mask]
                lines += map(sentence, dose.notes)
            except ParotidSegError as error:
                lines = [sentence(error)]
        self.lines.text, self.lines.visible = "\n".join(lines), bool(lines)


def _words(dose: "GlandDose") -> str:
    if dose.mean_dose_gy is None:
        return f"no mean dose, since {dose.dose_note}"
    figures = f"mean {dose.mean_dose_gy:.1f} Gy, median {dose.median_dose_gy:.1f} Gy, V30 {dose.v30_percent:.0f}%"
    return f"{figures}; {dose.dose_note}" if dose.dose_note else figures
