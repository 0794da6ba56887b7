"""One case of a batch: whether it needs doing, and doing it so that a kill at any moment loses nothing."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import ParotidSegError
from ..files import PARTIAL_PREFIX, atomic, check_output, write_bytes
from ..io.labels import write_labels
from ..io.scan import read_scan
from ..model import Model, load_model
from ..reports.preview import preview_png
from ..review import GlandReport
from ..segmentation import segment
from ..sides import Side
from ..volume import Volume
from .folder import input_files

RECORD = "record.json"
PREVIEW = "preview.png"


def digest_of(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Order:
    """What is asked of every case."""

    out: Path
    model_file: Path
    model_digest: str
    labels_name: str
    dicom_seg: bool
    sides: tuple[Side, ...]
    names: dict[Side, str]
    overwrite: bool


@dataclass(frozen=True)
class Outcome:
    """`status` is done, skipped (it was already done) or failed."""

    name: str
    status: str
    message: str = ""
    glands: list[GlandReport] = field(default_factory=list)


@lru_cache(maxsize=1)
def _model(path: Path, digest: str) -> Model:
    if digest_of([path]) != digest:
        raise ParotidSegError(f"the model {path} changed during the batch; run the batch again")
    return load_model(path)


def run_case(order: Order, case: tuple[str, Path]) -> Outcome:
    name, source = case
    try:
        return _run(order, name, source)
    except (ParotidSegError, OSError) as error:
        return Outcome(name, "failed", str(error))
    except Exception as error:  # one case must never end the batch
        return Outcome(name, "failed", f"unexpected {type(error).__name__}: {error}")


def _read_record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return record | {"files": dict(record["files"]), "glands": [GlandReport(**row) for row in record["glands"]]}
    except (OSError, ValueError, KeyError, TypeError):
        return {"files": {}}


def _run(order: Order, name: str, source: Path) -> Outcome:
    """The record is written first and names each file by its checksum, which tells our files from the user's."""
    folder, inputs = order.out / name, input_files(source, exclude=order.out)
    origin = {
        "version": __version__,
        "input": digest_of(inputs),
        "model": order.model_digest,
        "structures": {side.word: order.names[side] for side in order.sides},
        "dicom_seg": order.dicom_seg,
    }
    for leftover in folder.glob(f"{PARTIAL_PREFIX}*"):
        shutil.rmtree(leftover)
    record = _read_record(folder)
    current = all(record.get(key) == value for key, value in origin.items())
    present = {path.name: path for path in folder.glob("*") if path.name in record["files"]}
    ours = {file: path for file, path in present.items() if digest_of([path]) == record["files"][file]}
    if current and {order.labels_name, PREVIEW} <= present.keys() and not order.overwrite:
        edited = "" if order.labels_name in ours else f"{order.labels_name} has changed since it was written"
        return Outcome(name, "skipped", edited, record["glands"])
    for file in {order.labels_name, PREVIEW} - ours.keys():
        check_output(folder / file, overwrite=order.overwrite, inputs=inputs)
    if record.get("input") != origin["input"]:
        _remove(ours.values())  # contours of another scan must not outlive a failure on this one

    model, scan = _model(order.model_file, order.model_digest), read_scan(source)
    result = segment(scan, model, sides=order.sides)
    with atomic(folder / order.labels_name) as labels, atomic(folder / PREVIEW) as preview:
        write_labels(labels, result.labels, scan, dicom_seg=order.dicom_seg, names=order.names)
        preview.write_bytes(preview_png(Volume.view_of(scan.image), result.masks))
        files = (record["files"] if current else {}) | {path.name: digest_of([path]) for path in (labels, preview)}
        glands = [asdict(gland) for gland in result.glands.values()]
        _remove([folder / order.labels_name, *([] if current else ours.values())])
        content = origin | {"settings": asdict(model.settings), "files": files, "glands": glands}
        write_bytes(folder / RECORD, json.dumps(content, indent=1).encode())
    return Outcome(name, "done", glands=list(result.glands.values()))


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
