"""Scoring models, and contours that were made elsewhere, on contoured cases."""

import hashlib
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..atlas.checks import read_references
from ..atlas.folder import AtlasCase, Unreadable, list_atlas
from ..errors import ParotidSegError, UsageError
from ..io.digests import contour_digest, scan_digest
from ..io.listing import unique_names
from ..io.provenance import ID_DIGITS, Origin
from ..io.scan import Scan
from ..model import Model, load_model
from ..privacy import shareable
from ..progress import Notify, Progress, each, silent
from ..reports.preview import preview_png
from ..sides import Side
from ..volume import Volume
from .attempts import Attempt
from .contours import ContourFolder, anatomy_remark
from .doses import CaseDose
from .measures import Pair
from .metrics import TOLERANCE_MM
from .patients import Patients
from .results import FolderFacts, Overlay, Results, Score, ScoredCase, Unscored
from .tolerances import Tolerance, Verdict, judge, read_tolerances

_OVERLAYS = 6
"""Shared among the settings, of which each has at least two."""
_DOUBTFUL_DICE = 0.5
"""A contour that overlaps a checked reference better than this needs no check of its own against the anatomy."""
_COPY = "it is ParotidSeg's own result, voxel for voxel; pass --reviewed if a clinician has accepted it"


@dataclass(frozen=True)
class _Standard:
    """What each attempt at a case is held against."""

    case: str
    scan: Scan
    references: dict[Side, Volume]
    dose: CaseDose


@dataclass
class Evaluation(Results):
    tolerances: list[Tolerance] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return judge(self, self.tolerances)

    def add_case(
        self,
        case: AtlasCase,
        models: Mapping[str, Model],
        notify: Notify,
        folders: Mapping[str, ContourFolder] | None = None,
    ) -> Scan | None:
        """A segmentation that fails counts as 0. A reference that cannot be used counts in nothing.

        Returns the scan, if any of it was scored.
        """

        def leave_out(side: str, reasons: Sequence[str], *, is_unreadable: bool = False) -> None:
            notify(f"not scored: {case.name}{side and f', {side} gland'}: {'; '.join(reasons)}")
            shared = (shareable(reason, case.path, case.files) for reason in reasons)
            self.unscored.append(Unscored(case.name, side, "; ".join(shared), is_unreadable=is_unreadable))

        try:
            content = read_references(case)
        except ParotidSegError as error:
            leave_out("", [f"unreadable: {error}"], is_unreadable=True)
            return None
        if not content.glands:
            leave_out("", content.problems)
            return None
        for side in Side:
            if side not in content.glands:
                leave_out(side.word, content.problems or ["it has no contour"])
        digest = scan_digest(content.scan)
        if trained := next((name for name, model in models.items() if model.has_seen(digest)), None):
            raise ParotidSegError(
                f"the model {trained}, or the network that it started from, was trained on {case.name}; "
                "score other cases, or cross-validate"
            )
        scan, references = content.scan, dict(content.glands)
        attempts = {setting: Attempt.of_model(case, scan, model) for setting, model in models.items()}
        attempts |= {name: Attempt.of_folder(case, scan, name, one, notify) for name, one in (folders or {}).items()}
        for side, reference in content.glands.items():
            if not case.reviewed and any(attempt.is_copied_by(reference, side) for attempt in attempts.values()):
                leave_out(side.word, [_COPY])
                del references[side]
        if not references:
            return None
        self.automatic_references += sum(content.origins[side] is not Origin.MANUAL for side in references)
        standard = _Standard(case.name, scan, references, CaseDose(case, scan, references, notify))
        for setting, attempt in attempts.items():
            dice = [self._add_gland(setting, attempt, standard, side) for side in references]
            if found := [one for one in dice if one is not None]:
                self._keep_if_worst(setting, attempt, standard, min(found), max(2, _OVERLAYS // len(attempts)))
        grid = scan.volume.upright().grid
        digests = " ".join([digest, *(contour_digest(mask, grid) for mask in references.values())])
        checksum = hashlib.sha256(digests.encode()).hexdigest()[:ID_DIGITS]
        self.cases.append(ScoredCase(case.name, tuple(grid.spacing_mm.tolist()), checksum, standard.dose.words))
        return scan

    def add_unreadable(self, files: Sequence[Unreadable], notify: Notify) -> None:
        for one in files:
            notify(f"not scored: {one.name}: {one.details}")
            self.unscored.append(Unscored(one.name, "", f"unreadable: {one.reason}", is_unreadable=True))

    def _add_gland(self, setting: str, attempt: Attempt, standard: _Standard, side: Side) -> float | None:
        """Returns its Dice, unless it is missing."""
        if side in attempt.missing:
            self.missing.append(Unscored(standard.case, side.word, attempt.missing[side], setting))
            return None
        pair = Pair.of(attempt.masks.get(side), standard.references[side])
        measures, edit_at = pair.measure(side, self.surface_mm)
        of_dose, *remarks = standard.dose.measure(side, attempt.masks.get(side))
        if side in attempt.confidences:
            measures["confidence"] = attempt.confidences[side]
        if pair.is_identical:
            remarks.append("it is the reference, voxel for voxel")
        if gland := attempt.given.get(side):
            self.folders[setting].makers[attempt.maker(side)] += 1
            if measures["dice"] < _DOUBTFUL_DICE:
                remarks.append(anatomy_remark(side, gland.mask, standard.scan))
        failure, remark = "" if pair.result.any() else attempt.failure, "; ".join(filter(None, remarks))
        self.scores.append(Score(setting, standard.case, side.word, measures | of_dose, failure, remark, edit_at))
        return measures["dice"]

    def _keep_if_worst(self, setting: str, attempt: Attempt, standard: _Standard, dice: float, most: int) -> None:
        own = [overlay for overlay in self.overlays if overlay.setting == setting]
        if attempt.masks and (len(own) < most or dice < own[-1].dice):
            png = preview_png(standard.scan.volume, attempt.masks, standard.references)
            own = sorted([*own, Overlay(dice, setting, standard.case, png)], key=lambda overlay: overlay.dice)[:most]
            self.overlays = [overlay for overlay in self.overlays if overlay.setting != setting] + own

    def check_not_empty(self, folder: Path | str) -> None:
        if not self.glands:
            raise ParotidSegError(f"{folder} has no usable reference contour; check-atlas shows why, case by case")


def evaluate(
    folder: Path | str,
    model: Model | Mapping[str, Model] | None = None,
    *,
    contours: Path | str | Sequence[Path | str] = (),
    doses: Path | str | None = None,
    surface_mm: float = TOLERANCE_MM,
    tolerances: Sequence[str] = (),
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Evaluation:
    """Score a model, or several by name, and folders of `contours`, on contoured cases that no model was trained on.

    With neither, the built-in model is scored. `doses` is a folder of doses that are named after the cases, to use in
    place of their own. `notify` is told of everything that is not scored, and why.
    """
    if not 0 < surface_mm < math.inf:
        raise UsageError(f"the surface tolerance must be more than 0 mm, not {surface_mm:g}")
    paths = [Path(path) for path in ([contours] if isinstance(contours, Path | str) else contours)]
    model = model or ({} if paths else load_model())
    models = {model.settings.label: model} if isinstance(model, Model) else dict(model)
    limits = read_tolerances([tolerances] if isinstance(tolerances, str) else tolerances, len(models) + len(paths))
    listing = list_atlas(Path(folder), names, reviewed=reviewed)
    if doses is not None:
        listing.use_doses(Path(doses), notify)
    labels = iter(unique_names([*zip(models, models, strict=True), *map(path_names, paths)]))
    models = {next(labels): one for one in models.values()}
    folders = {next(labels): ContourFolder(path, listing.cases) for path in paths}
    evaluation = Evaluation(
        models=models,
        folders={name: FolderFacts() for name in folders},
        passed_over=len(listing.passed_over) - len(listing.unreadable),
        surface_mm=surface_mm,
        tolerances=limits,
    )
    for line in listing.passed_over:
        notify(line)
    evaluation.add_unreadable(listing.unreadable, notify)
    patients = Patients()
    for case in each(listing.cases, progress, "Scoring the cases"):
        if scan := evaluation.add_case(case, models, notify, folders):
            patients.add(case, scan)
    evaluation.check_not_empty(folder)
    evaluation.patients = patients.numbers(notify)
    for name, one in folders.items():
        unmatched = one.unmatched()
        evaluation.folders[name].unmatched_files = len(unmatched)
        if entries := ", ".join(dict.fromkeys(path.relative_to(one.folder).parts[0] for path in unmatched)):
            notify(f"passed over in {name}, as of no case that was scored: {entries}")
        if not evaluation.values(name):
            remedy = one.first_fault or "name each sub-folder or file after its case"
            raise ParotidSegError(f"{one.folder} has no usable contours for any case of {folder}; {remedy}")
    return evaluation


def path_names(path: Path) -> tuple[str, str]:
    """What a source is called in the report, and what where that would be another's name too."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100  A link keeps the name that the user knows it by.
    return whole.name, f"{whole.parent.name}/{whole.name}"
