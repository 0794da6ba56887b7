"""One case of a batch: whether it needs doing, and doing it so that a kill at any moment loses nothing."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from .. import __version__
from ..alignment.region import NoHead
from ..dose.distribution import GlandDose
from ..files import atomic, clear_partials, remove
from ..io.hounsfield import NotCT
from ..io.labels import structure_names, write_labels
from ..io.listing import entries
from ..io.outputs import check_output, marked_png
from ..io.scan import Scan
from ..io.zips import close_archives
from ..model import Model
from ..privacy import explained, shareable
from ..reports.preview import preview_png
from ..review import GlandReport
from ..segmentation import segment
from ..sides import Side
from .doses import dose_key, doses_of_labels, doses_of_masks
from .record import (
    EARLIER,
    OTHER_SCAN,
    PREVIEW,
    RECORD,
    Doses,
    Facts,
    Recipe,
    Record,
    digest_of,
    digest_of_set,
    remarks,
    set_aside,
)
from .source import Case

DONE, SKIPPED, FAILED, PASSED_OVER = "done", "skipped", "failed", "passed over"


@dataclass(frozen=True)
class Order:
    """What is asked of every case. It carries the model itself, whose file may go while the batch runs."""

    out: Path
    source: str
    """A key of the folder of scans."""
    model: Model
    labels_name: str
    dicom_seg: bool
    sides: tuple[Side, ...]
    names: dict[Side, str]
    overwrite: bool
    add_to_sets: bool

    @property
    def recipe(self) -> Recipe:
        structures = {side.word: self.names[side] for side in self.sides}
        return Recipe(__version__, self.model.identity, structures, self.dicom_seg)


@dataclass(frozen=True)
class Outcome:
    name: str
    """That of the case's folder of results."""
    status: str
    """done, skipped (it was already done), failed, or passed over (it is no CT of a head)."""
    message: str = ""
    """Fit to share: it holds no path from inside the case, and no text from its files."""
    glands: list[GlandReport] = field(default_factory=list)
    error: str = ""
    """The whole message, for the user's own screen."""
    facts: Facts = field(default_factory=Facts)
    doses: dict[str, GlandDose] = field(default_factory=dict)
    """By the side's word."""


_in_use: dict[str, Model] = {}
"""A worker gets a copy of the model with each case. It goes on with the first, whose search index is built."""


def run_case(order: Order, case: Case) -> Outcome:
    if order.model.identity not in _in_use:
        _in_use.clear()
    job = _Job(replace(order, model=_in_use.setdefault(order.model.identity, order.model)), case)
    try:
        return job.run()
    except Exception as error:  # one case must never end the batch
        is_no_head = case.series_files and isinstance(error, NoHead | NotCT)
        return job.without_result(PASSED_OVER if is_no_head else FAILED, explained(error))
    finally:
        close_archives()


class _Job:
    def __init__(self, order: Order, case: Case) -> None:
        self.order, self.case = order, case
        self.folder = order.out / case.name
        self.inputs: list[Path] = []
        self._scan: Scan | None = None
        self.recipe = order.recipe
        self.add_to: Path | None = None

    def run(self) -> Outcome:
        self.inputs = self.case.input_files(self.order.out)
        input_digest = (digest_of_set if self.case.is_loose else digest_of)(self.inputs)
        self.folder = self._own_folder(input_digest)
        clear_partials(self.folder)
        record = self._record_of_this_scan(input_digest)
        if self.order.add_to_sets and self.case.contours:
            from ..io.dicom.existing_set import choose_set

            self.add_to = choose_set(self.case.contours, self.scan())
            self.recipe = replace(self.recipe, added_to=digest_of([self.add_to]) if self.add_to else "")
        if record and self._is_done(record):
            record = replace(record, doses=self._current_doses(record))
            if record != Record.read(self.folder):
                record.write(self.folder)
            return self._outcome(SKIPPED, record)
        ours = record.unedited(self.folder) | {RECORD} if record else set()
        for name in {self.order.labels_name, PREVIEW, RECORD} - ours:
            check_output(self.folder / name, overwrite=self.order.overwrite, inputs=self.inputs, add_to=self.add_to)
        return self._outcome(DONE, self._segment(record, input_digest))

    def without_result(self, status: str, error: str) -> Outcome:
        shared, whole = ("; ".join([text, *self._remarks(None)]) for text in (self._shareable(error), error))
        return Outcome(self.folder.name, status, shared, error=whole, facts=self.case.facts)

    def scan(self) -> Scan:
        self._scan = self._scan or self.case.read(self.inputs)
        return self._scan

    def _own_folder(self, input_digest: str) -> Path:
        """The one of the case's name, unless that belongs to a scan from another folder of scans."""
        if self.case.is_neutral:
            return self.folder
        own = self.order.out / f"{self.case.name}-{self.order.source}"
        record = Record.read(self.folder)
        is_taken = record and record.source not in ("", self.order.source) and record.input != input_digest
        return own if is_taken or own.is_dir() else self.folder

    def _record_of_this_scan(self, input_digest: str) -> Record | None:
        """Another scan's results are set aside, even if this one cannot be read: they must not pass for its own."""
        found = Record.read(self.folder)
        if found is None:
            return None
        record = replace(found, input=input_digest, source=self.order.source, facts=self.case.facts)
        if found.input not in (input_digest, self.case.first_version_input):
            is_same = False
            try:  # A file beside the scan may be all that has changed.
                is_same = _digest_of_scan(self.scan()) == found.scan
            finally:
                if not is_same:
                    files = set(entries(self.folder)[0]) - set(self.inputs)
                    set_aside(self.folder, (path.name for path in files), OTHER_SCAN)
            if not is_same:
                return None
            record = replace(record, notes=self._notes())
        return record

    def _is_done(self, record: Record) -> bool:
        """Edited labels outlast an upgrade of ParotidSeg, which brings a model that the user did not ask for."""
        order, wanted = self.order, self.recipe
        if order.overwrite or order.labels_name not in record.files:
            return False
        if order.labels_name in record.edited(self.folder):
            if record.recipe.version != wanted.version:
                wanted = replace(wanted, version=record.recipe.version, model=record.recipe.model)
            return record.recipe == wanted
        return record.recipe == wanted and all((self.folder / name).exists() for name in (order.labels_name, PREVIEW))

    def _current_doses(self, record: Record) -> Doses:
        """A dose may have come, changed or gone since, and the labels may have been edited."""
        labels = self.folder / self.order.labels_name
        if (key := dose_key(self.case.doses, labels)) == record.doses.key:
            return record.doses
        if not key:
            return Doses()
        names = structure_names(self.order.names, add_to=self.add_to)
        found = {gland.side for gland in record.glands if gland.volume_ml}
        names = {side: name for side, name in names.items() if side.word in found}
        return doses_of_labels(self.case, self.scan(), labels, names, key, self._shareable)

    def _segment(self, earlier: Record | None, input_digest: str) -> Record:
        """The new record is written before the files that it names, so none of ours is ever taken for the user's."""
        order, scan = self.order, self.scan()
        result = segment(scan, order.model, sides=order.sides)
        with atomic(self.folder / order.labels_name) as labels, atomic(self.folder / PREVIEW) as preview:
            write_labels(
                labels, result.label_map, scan, dicom_seg=order.dicom_seg, names=order.names, add_to=self.add_to
            )
            preview.write_bytes(marked_png(preview_png(scan.volume, result.masks), result.mark))
            other_formats = earlier.files if earlier and earlier.recipe == self.recipe else {}
            record = Record(
                self.recipe,
                settings=asdict(order.model.settings),
                input=input_digest,
                files=other_formats | {path.name: digest_of([path]) for path in (labels, preview)},
                glands=list(result.glands.values()),
                scan=_digest_of_scan(scan),
                source=order.source,
                notes=self._notes(),
                facts=self.case.facts,
                doses=doses_of_masks(self.case, scan, result.masks, dose_key(self.case.doses, labels), self._shareable),
            )
            self._make_room(earlier)
            record.write(self.folder)
        return record

    def _make_room(self, earlier: Record | None) -> None:
        """Delete only what this version could make again. Anything else that is in the way is set aside."""
        ours = earlier.unedited(self.folder) if earlier else set()
        in_the_way = {name for name in (self.order.labels_name, PREVIEW) if (self.folder / name).exists()}
        if earlier is None:
            in_the_way |= {RECORD} if (self.folder / RECORD).exists() else set()
        elif earlier.recipe != self.recipe:
            in_the_way |= ours
        if in_the_way - ours or (in_the_way and earlier and earlier.recipe.version != __version__):
            set_aside(self.folder, in_the_way, EARLIER)
        else:
            for name in in_the_way:
                remove(self.folder / name)

    def _notes(self) -> list[str]:
        return [*map(self._shareable, self.scan().notes), *self.case.unread(self.scan(), self.order.out)]

    def _remarks(self, record: Record | None) -> list[str]:
        lines = [*self.case.notes, *remarks(self.folder, record)]
        if self.folder.name != self.case.name:
            lines.insert(0, f"this is {self.case.name}, whose name was taken by a scan from another folder")
        if record and self.add_to:
            names = structure_names(self.order.names, add_to=self.add_to)
            lines.append(
                f"added to a copy of its structure set as {' and '.join(map(names.__getitem__, self.order.sides))}"
            )
        elif record and self.order.add_to_sets:
            lines.append("it has no structure set to add to, so the glands are in a new one")
        if record and record.recipe.version != __version__:
            lines.append(f"it was made by version {record.recipe.version}, and stays because it was edited")
        return lines

    def _outcome(self, status: str, record: Record) -> Outcome:
        message = "; ".join(self._remarks(record))
        return Outcome(self.folder.name, status, message, record.glands, facts=record.facts, doses=record.doses.glands)

    def _shareable(self, message: str) -> str:
        case = self.case
        files = [*self.inputs, *case.contours, *case.doses]
        return shareable(message, case.path, files, self.folder, is_named=not (case.is_loose or case.is_neutral))


def _digest_of_scan(scan: Scan) -> str:
    return digest_of_set([file.path for file in scan.series.slices] if scan.series else scan.files)
