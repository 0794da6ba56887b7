"""What the module can do, as tasks. The panel runs them in the background and the logic waits for them."""

import os
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import slicer

from ParotidSegLib import events
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io import provenance
from ParotidSegLib.settings import Settings
from ParotidSegLib.sides import Side

from . import exchange, geometry
from . import output as outputs
from .command import run_command, run_in
from .dicom import find_series
from .glands import glands_of
from .standby import Standby
from .tasks import Task, guarded, private_folder

Location = str | os.PathLike[str]
SCAN, LABELS = "ct.nrrd", "labels.nrrd"


@dataclass(frozen=True)
class Source:
    """Where the model comes from: a file, an atlas with its settings, or, with neither, the built-in one."""

    model: Location | None = None
    atlas: Location | None = None
    settings: Settings = field(default_factory=Settings)

    def to_arguments(self) -> list[str]:
        if self.model is not None and self.atlas is not None:
            raise ParotidSegError("give a model or an atlas, not both")
        if self.atlas is not None:
            return ["--atlas", _absolute(self.atlas), *self.settings.to_arguments()]
        if self.settings != Settings():
            raise ParotidSegError("settings need an atlas to train on; a model carries its own")
        return [] if self.model is None else ["--model", _absolute(self.model)]


def sides_named(side: str | None) -> tuple[Side, ...]:
    sides = tuple(each for each in Side if side in (None, each.word))
    if not sides:
        raise ParotidSegError(f"side must be 'left', 'right' or None, not {side!r}")
    return sides


def segment(
    volume: Any, output: Any, source: Source, side: str | None, expendable: Set[str], standby: Standby
) -> Task[Any]:
    """Outline the glands and return the node that holds them. The scene changes in the last step only.

    `expendable` are the edits that the user agreed to lose. With any other edit in the output, which may be made
    while the worker runs, the glands go into a new node.
    """
    sides, check_ct = sides_named(side), _watch(volume)
    ct = geometry.volume_image(volume)
    grid = geometry.working_grid(ct.grid)

    def compute() -> Task[tuple[geometry.Image, events.SegmentResult]]:
        with standby.take() as worker:
            scan, labels = worker.folder / SCAN, worker.folder / LABELS
            arguments = ["segment", str(scan), "-o", str(labels), *source.to_arguments(), *_option("--side", side)]
            yield from exchange.write_scan(scan, ct, grid)
            yield {"progress": 0, "step": "Starting"}
            result = yield from run_in(worker.child, arguments, _aliases(worker.folder))
            return (yield from exchange.read_labels(labels, grid)), result

    if output:
        outputs.check_fit(output, volume, grid)
    labels, result = yield from guarded(compute(), check_ct)
    if output and not (slicer.mrmlScene.IsNodePresent(output) and outputs.edits(output, sides) <= expendable):
        yield {"note": "The output was changed or closed during the run, so the glands are in a new one."}
        check_ct()
        output = outputs.new_output(output.GetClassName())
    output = output or outputs.new_output(outputs.SEGMENTATION)
    outputs.check_fit(output, volume, grid)
    outputs.store(output, volume, grid, labels, sides, result)
    return output


def export_rtstruct(
    output: Any, volume: Any, path: Location, overwrite: bool, reviewed: bool, add_to: Location | None
) -> Task[events.ExportResult]:
    """Write the glands as edited, in the space of the CT's DICOM files, alone or into a copy of the set `add_to`."""
    check_ct, (masks, mark) = _watch(volume), _glands(output, volume)
    ct_grid = geometry.volume_image(volume).grid

    def export() -> Task[events.ExportResult]:
        series = yield from find_series(volume)
        grid = geometry.regular_grid(ct_grid, series.frame)
        with private_folder() as folder:
            painted = yield from exchange.paint_labels(masks, grid)
            yield from exchange.write_labels(folder / LABELS, painted, grid, mark)
            arguments = ["export", str(folder / LABELS), "--scan", str(series.folder), "--series", series.uid]
            arguments += _flags(reviewed=reviewed, resampled=grid is not ct_grid)
            arguments += [] if add_to is None else ["--add-to", _absolute(add_to)]
            return (yield from _run_on_scene([*arguments, *_writing(path, overwrite)], folder))

    return (yield from guarded(export(), check_ct))


def add_case(output: Any, volume: Any, atlas: Location, overwrite: bool, reviewed: bool) -> Task[events.AddCaseResult]:
    """Add the CT and its glands as edited to the atlas. An unedited gland is added only if it was `reviewed`."""
    check_ct, (masks, mark) = _watch(volume), _glands(output, volume)
    ct = geometry.volume_image(volume)
    grid = geometry.working_grid(ct.grid)

    def add() -> Task[events.AddCaseResult]:
        with private_folder() as folder:
            painted = yield from exchange.paint_labels(masks, grid)
            yield from exchange.write_labels(folder / LABELS, painted, grid.in_world(), mark)
            yield from exchange.write_scan(folder / SCAN, ct, grid)
            arguments = ["add-case", str(folder / SCAN), str(folder / LABELS), "--atlas", _absolute(atlas)]
            arguments += _flags(overwrite=overwrite, reviewed=reviewed, resampled=grid is not ct.grid)
            return (yield from _run_on_scene(arguments, folder))

    return (yield from guarded(add(), check_ct))


def check_atlas(atlas: Location) -> Task[events.CheckAtlasResult]:
    return _run(["check-atlas", _absolute(atlas)])


def train(atlas: Location, model: Location, settings: Settings, overwrite: bool) -> Task[events.TrainResult]:
    return _run(["train", _absolute(atlas), *_writing(model, overwrite), *settings.to_arguments()])


def batch(
    folder: Location,
    out: Location,
    source: Source,
    file_format: str,
    side: str | None,
    jobs: int | None,
    overwrite: bool,
    add_to_sets: bool,
) -> Task[events.BatchResult]:
    options = ["--format", file_format, *_option("--side", side), *_option("--jobs", jobs)]
    options += _flags(add_to_sets=add_to_sets)
    return _run(["batch", _absolute(folder), *_writing(out, overwrite), *source.to_arguments(), *options])


def cross_validate(
    atlas: Location, out: Location, settings: Settings, folds: int | None, compare: Sequence[str], overwrite: bool
) -> Task[events.CrossValidateResult]:
    options = [*_option("--folds", folds), *(word for other in compare for word in ("--compare", other))]
    return _run(["cross-validate", _absolute(atlas), *_writing(out, overwrite), *settings.to_arguments(), *options])


def evaluate(
    folder: Location, out: Location, source: Source, tolerances: Sequence[str], overwrite: bool
) -> Task[events.EvaluateResult]:
    limits = [f"--tolerance={tolerance}" for tolerance in tolerances]
    return _run(["evaluate", _absolute(folder), *_writing(out, overwrite), *source.to_arguments(), *limits])


def _absolute(location: Location) -> str:
    if not os.fspath(location):
        raise ParotidSegError("the name of a file or folder is empty")
    return str(Path(location).expanduser().absolute())


def _option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def _flags(**switches: bool) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name, on in switches.items() if on]


def _writing(location: Location, overwrite: bool) -> list[str]:
    return ["-o", _absolute(location), *_flags(overwrite=overwrite)]


def _run(arguments: list[str]) -> Task[Any]:
    with private_folder() as folder:
        return (yield from run_command(arguments, folder))


def _run_on_scene(arguments: list[str], folder: Path) -> Task[Any]:
    yield {"progress": 0, "step": "Starting"}
    return (yield from run_command(arguments, folder, _aliases(folder)))


def _aliases(folder: Path) -> dict[Path, str]:
    return {folder / SCAN: "the chosen volume", folder / LABELS: "the output"}


def _glands(output: Any, volume: Any) -> tuple[dict[Side, geometry.Image], str]:
    """The masks to hand over, and the mark that says who drew them."""
    if outputs.ct_of(output) not in (None, volume):
        raise ParotidSegError("these glands were outlined on another CT; choose that CT")
    frame = geometry.working_grid(geometry.volume_image(volume).grid).frame
    if outputs.review_of(output) and output.GetParentTransformNode() is not frame:
        raise ParotidSegError("the CT and the glands are no longer under the same transform; put them under one")
    glands = glands_of(output)
    if not (masks := {gland.side: gland.mask for gland in glands if gland.mask}):
        raise ParotidSegError(f"the output holds no {' or '.join(side.structure_name for side in Side)}")
    return masks, provenance.merged(gland.mark.description for gland in glands if gland.mark)


def _watch(volume: Any) -> Callable[[], None]:
    """Check that this is a CT in the scene, and return a check that it is still there, unchanged."""
    if not volume or volume.GetClassName() != "vtkMRMLScalarVolumeNode" or not slicer.mrmlScene.IsNodePresent(volume):
        raise ParotidSegError("choose a CT: a scalar volume in the scene")
    data = volume.GetImageData()
    if not data or not data.GetNumberOfPoints() or data.GetNumberOfScalarComponents() != 1:
        raise ParotidSegError("the chosen volume is empty or has several values a voxel; choose a CT")

    def place() -> list[Any]:
        return geometry.volume_image(volume).grid.lattice_in(None, 2).round(3).tolist()

    def identity() -> list[Any]:
        frames = geometry.frames_above(volume.GetParentTransformNode())
        return [volume.GetImageData(), data.GetPointData().GetScalars().GetMTime(), *frames]

    first_identity, first_place = identity(), place()
    placed_at: object = None

    def check() -> None:
        nonlocal placed_at
        if not slicer.mrmlScene.IsNodePresent(volume):
            raise ParotidSegError("the CT was closed during the run, so the run was stopped")
        frame = volume.GetParentTransformNode()
        touched_at = volume.GetMTime(), frame and frame.GetTransformToWorldMTime()  # far cheaper than the place
        if identity() != first_identity or (touched_at != placed_at and place() != first_place):
            raise ParotidSegError("the CT was changed or moved during the run, so the run was stopped; start it again")
        placed_at = touched_at

    return check
