"""Scoring models, and contours that were made elsewhere, on contoured cases."""

import hashlib
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..atlas.checks import read_references
from ..atlas.folder import AtlasCase, list_atlas
from ..atlas.patients import Patient, group_patients, read_patient
from ..atlas.prepared import PreparedCase, prepare
from ..errors import ParotidSegError, UsageError
from ..io.digests import contour_digest, scan_digest
from ..io.listing import unique_names
from ..io.provenance import ID_DIGITS
from ..io.scan import Scan
from ..io.structures.gland import Gland
from ..model import Model, load_model
from ..privacy import shareable
from ..progress import Notify, Progress, each, silent
from ..reports.preview import preview_png
from ..segmentation import segment
from ..sides import Side
from ..volume import Volume
from .contours import ContourFolder, anatomy_remark
from .measures import Pair
from .metrics import TOLERANCE_MM
from .results import FolderFacts, Overlay, Results, Score, ScoredCase, Unscored
from .tolerances import Tolerance, Verdict, judge, read_tolerances

_OVERLAYS = 6
"""Shared among the settings, of which each has at least two."""
_DOUBTFUL_DICE = 0.5
"""A contour that overlaps a checked reference better than this needs no check of its own against the anatomy."""
_COPY = "it is ParotidSeg's own result, voxel for voxel; pass --reviewed if a clinician has accepted it"


@dataclass
class _Attempt:
    """What one setting has made of one case."""

    masks: dict[Side, Volume] = field(default_factory=dict)
    failure: str = "no gland found"
    """For a side that has no mask, and is not missing."""
    missing: dict[Side, str] = field(default_factory=dict)
    confidences: dict[Side, float] = field(default_factory=dict)
    given: dict[Side, Gland] = field(default_factory=dict)
    """The glands behind the masks, if they were read from files."""

    def is_copied_by(self, reference: Volume, side: Side) -> bool:
        """Whether a reference is our own result, from which some program has stripped the mark."""
        is_ours = side not in self.given or self.given[side].awaits_review
        return is_ours and Pair.of(self.masks.get(side), reference).is_identical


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

        def leave_out(side: str, reasons: Sequence[str]) -> None:
            notify(f"not scored: {case.name}{side and f', {side} gland'}: {'; '.join(reasons)}")
            shared = (shareable(reason, case.path, case.files) for reason in reasons)
            self.unscored.append(Unscored(case.name, side, "; ".join(shared)))

        try:
            content = read_references(case)
        except ParotidSegError as error:
            leave_out("", [f"unreadable: {error}"])
            return None
        if not content.glands:
            leave_out("", content.problems)
            return None
        for side in Side:
            if side not in content.glands:
                leave_out(side.word, content.problems or ["it has no contour"])
        digest = scan_digest(content.scan)
        if any(digest in model.scan_digests for model in models.values()):
            raise ParotidSegError(f"the model was trained on {case.name}; score other cases, or cross-validate")
        scan, references = content.scan, dict(content.glands)
        attempts = {setting: _segmented(case, scan, model) for setting, model in models.items()}
        attempts |= {name: _read(case, scan, name, folder, notify) for name, folder in (folders or {}).items()}
        for side, reference in content.glands.items():
            if not case.reviewed and any(attempt.is_copied_by(reference, side) for attempt in attempts.values()):
                leave_out(side.word, [_COPY])
                del references[side]
        if not references:
            return None
        for setting, attempt in attempts.items():
            self._add_attempt(setting, case.name, scan, references, attempt, max(2, _OVERLAYS // len(attempts)))
        grid = scan.volume.upright().grid
        digests = " ".join([digest, *(contour_digest(mask, grid) for mask in references.values())])
        checksum = hashlib.sha256(digests.encode()).hexdigest()[:ID_DIGITS]
        self.cases.append(ScoredCase(case.name, tuple(grid.spacing_mm.tolist()), checksum))
        return scan

    def _add_attempt(
        self, setting: str, case: str, scan: Scan, references: dict[Side, Volume], attempt: _Attempt, overlays: int
    ) -> None:
        dice = []
        for side, reference in references.items():
            if side in attempt.missing:
                self.missing.append(Unscored(case, side.word, attempt.missing[side], setting))
                continue
            pair = Pair.of(attempt.masks.get(side), reference)
            measures, edit_at = pair.measure(side, self.surface_mm)
            if side in attempt.confidences:
                measures["confidence"] = attempt.confidences[side]
            remark = ""
            if gland := attempt.given.get(side):
                self.folders[setting].makers[_maker(gland)] += 1
                if pair.is_identical:
                    remark = "it is the reference, voxel for voxel"
                elif measures["dice"] < _DOUBTFUL_DICE:
                    remark = anatomy_remark(side, gland.mask, scan)
            failure = "" if pair.result.any() else attempt.failure
            self.scores.append(Score(setting, case, side.word, measures, failure, remark, edit_at))
            dice.append(measures["dice"])
        own = [overlay for overlay in self.overlays if overlay.setting == setting]
        if attempt.masks and dice and (len(own) < overlays or min(dice) < own[-1].dice):
            own.append(Overlay(min(dice), setting, case, preview_png(scan.volume, attempt.masks, references)))
            own = sorted(own, key=lambda overlay: overlay.dice)[:overlays]
            self.overlays = [overlay for overlay in self.overlays if overlay.setting != setting] + own

    def check_not_empty(self, folder: Path | str) -> None:
        if not self.glands:
            raise ParotidSegError(f"{folder} has no usable reference contour; check-atlas shows why, case by case")


def _segmented(case: AtlasCase, scan: Scan, model: Model) -> _Attempt:
    try:
        result = segment(scan, model)
    except ParotidSegError as error:
        return _Attempt(failure=shareable(str(error), case.path, case.files))
    return _Attempt(result.masks, confidences={side: gland.confidence for side, gland in result.glands.items()})


def _read(case: AtlasCase, scan: Scan, name: str, folder: ContourFolder, notify: Notify) -> _Attempt:
    contours = folder.read(case, scan)
    for reason in dict.fromkeys(contours.missing.values()):
        notify(f"missing from {name}: {case.name}: {reason}")
    files = [*case.files, *contours.files, case.path, folder.folder]
    missing = {
        side: shareable(reason, folder.folder / case.name, files, is_named=False)
        for side, reason in contours.missing.items()
    }
    return _Attempt(
        {side: gland.mask for side, gland in contours.glands.items()}, missing=missing, given=contours.glands
    )


def _maker(gland: Gland) -> str:
    if gland.mark.model:
        return f"{gland.origin}, from ParotidSeg model {gland.mark.model}"
    return f"marked as {gland.origin}" if gland.structure.declared or gland.structure.mark else "of unstated origin"


class _Patients:
    """Tells which of the scored cases are of one patient, as cross-validation does."""

    def __init__(self) -> None:
        self._cases: dict[str, PreparedCase] = {}
        self._dicom: dict[str, tuple[AtlasCase, Patient]] = {}

    def add(self, case: AtlasCase, scan: Scan) -> None:
        self._cases[case.name] = PreparedCase([], scan_digest=scan_digest(scan))
        if scan.series:
            self._dicom[case.name] = case, read_patient(scan.series.slices[0].path)

    def numbers(self, notify: Notify) -> dict[str, int]:
        cases, patients = dict(self._cases), {name: patient for name, (_, patient) in self._dicom.items()}
        if len({patient.id for patient in patients.values()}) == len(patients):
            return group_patients(cases, {})[0]
        # A shared ID may be a placeholder, and then the anatomy decides. That takes a second reading.
        cases |= {name: prepare(case, "affine") for name, (case, _) in self._dicom.items()}
        numbers, remarks = group_patients(cases, patients)
        for remark in remarks:
            notify(remark)
        return numbers


def evaluate(
    folder: Path | str,
    model: Model | Mapping[str, Model] | None = None,
    *,
    contours: Path | str | Sequence[Path | str] = (),
    surface_mm: float = TOLERANCE_MM,
    tolerances: Sequence[str] = (),
    names: Mapping[Side, str] | None = None,
    reviewed: bool = False,
    progress: Progress = silent,
    notify: Notify = warnings.warn,
) -> Evaluation:
    """Score a model, or several by name, and folders of `contours`, on contoured cases that no model was trained on.

    With neither, the built-in model is scored. `notify` is told of everything that is not scored, and why.
    """
    if not 0 < surface_mm < math.inf:
        raise UsageError(f"the surface tolerance must be more than 0 mm, not {surface_mm:g}")
    paths = [Path(path) for path in ([contours] if isinstance(contours, Path | str) else contours)]
    model = model or ({} if paths else load_model())
    models = {model.settings.label: model} if isinstance(model, Model) else dict(model)
    limits = read_tolerances([tolerances] if isinstance(tolerances, str) else tolerances, len(models) + len(paths))
    listing = list_atlas(Path(folder), names, reviewed=reviewed)
    choices = [(name, name) for name in models] + [path_names(path) for path in paths]
    labels = unique_names(choices)
    models = dict(zip(labels, models.values(), strict=False))
    folders = {
        name: ContourFolder(path, listing.cases) for name, path in zip(labels[len(models) :], paths, strict=True)
    }
    evaluation = Evaluation(
        models=models,
        folders={name: FolderFacts() for name in folders},
        passed_over=len(listing.passed_over),
        surface_mm=surface_mm,
        tolerances=limits,
    )
    for line in listing.passed_over:
        notify(line)
    patients = _Patients()
    for case in each(listing.cases, progress, "Scoring the cases"):
        if scan := evaluation.add_case(case, models, notify, folders):
            patients.add(case, scan)
    evaluation.check_not_empty(folder)
    evaluation.patients = patients.numbers(notify)
    for name, one in folders.items():
        unmatched = one.unmatched()
        evaluation.folders[name].unmatched_files = len(unmatched)
        for entry in dict.fromkeys(path.relative_to(one.folder).parts[0] for path in unmatched):
            notify(f"passed over in {name}: {entry}: it has contours or images of no case that was scored")
        if not evaluation.values(name):
            raise ParotidSegError(
                f"{one.folder} has no usable contours for any case of {folder}; "
                "name each sub-folder or file after its case"
            )
    return evaluation


def path_names(path: Path) -> tuple[str, str]:
    """What a source is called in the report, and what where that would be another's name too."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100  A link keeps the name that the user knows it by.
    return whole.name, f"{whole.parent.name}/{whole.name}"
