"""The mean dose that a result would report, against its reference's."""

from collections.abc import Mapping

from ..atlas.folder import AtlasCase
from ..errors import ParotidSegError
from ..io.scan import Scan
from ..privacy import shareable
from ..progress import Notify
from ..sides import Side
from ..volume import Volume


class CaseDose:
    """A dose that cannot be used leaves the case's other scores standing."""

    def __init__(self, case: AtlasCase, scan: Scan, references: Mapping[Side, Volume], notify: Notify) -> None:
        self._dose, notes = None, []
        try:
            self._dose = case.dose(scan)
        except ParotidSegError as error:
            notes.append(f"not used: {error}")
        self._references = {side: self._dose.of_gland(mask) for side, mask in references.items()} if self._dose else {}
        notes += self._dose.notes if self._dose else []
        notes += [f"{side.word} reference: {one.dose_note}" for side, one in self._references.items() if one.dose_note]
        for note in notes:
            notify(f"the dose of {case.name}: {note}")
        shared = [shareable(note, case.path, (*case.files, *case.doses)) for note in notes]
        self.words = "; ".join(["used", *shared] if self._dose else shared or ["none"])
        """Fit to share."""

    def measure(self, side: Side, mask: Volume | None) -> tuple[dict[str, float], str]:
        """The measures of dose that a result has, and any remark on them."""
        if not self._dose or (reference_gy := self._references[side].mean_dose_gy) is None:
            return {}, ""
        measures, found = {"reference_dose_gy": reference_gy}, self._dose.of_gland(mask) if mask else None
        if found and found.mean_dose_gy is not None:
            error_gy = found.mean_dose_gy - reference_gy
            measures |= {
                "mean_dose_gy": found.mean_dose_gy,
                "dose_error_gy": error_gy,
                "abs_dose_error_gy": abs(error_gy),
            }
        return measures, found.dose_note if found else ""
