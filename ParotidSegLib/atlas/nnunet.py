"""nnU-Net's data sets, and the Medical Segmentation Decathlon's that they come from. dataset.json says what is what."""

import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import ParotidSegError
from ..io.listing import entries, image_extension, stem
from ..io.structures.names import folded, match_side, words
from ..io.structures.names_file import read_text
from ..privacy import quoted

DESCRIPTION = "dataset.json"
FOLDERS = ("imagesTr", "labelsTr", "imagesTs", "labelsTs")
_KNOWN_KEYS = re.compile(
    "labels|channel_names|modality|file_ending|dataset|training|numTraining|overwrite_image_reader_writer"
    # These do not change what the training files mean.
    "|regions_class_order|test|numTest|tensorImageSize|(dataset_)?name|description|reference|citation|licen[cs]e"
    "|release|relase|converted_by"
)
_PLAIN_READERS = ("SimpleITKIO", "SimpleITKIOWithReorient", "NibabelIO", "NibabelIOWithReorient")
_NORMALISATIONS = ("zscore", "nonorm", "rescale_to_0_1")
"""A channel may be named for how nnU-Net scales it. Its values then have to show that it is a CT."""

Legend = dict[str, list[int]]
"""The label values of each structure."""
Pairs = dict[str, tuple[Path, list[Path]]]
"""The CT and the label maps of each case."""


@dataclass(frozen=True)
class Dataset:
    cases: Pairs
    passed_over: list[tuple[Path, str]]
    """With the reason."""


def is_description(path: Path) -> bool:
    return path.name.lower() == DESCRIPTION


def description_in(folder: Path) -> Path:
    """The file, in whatever letter case it has, or where it is missing."""
    return next(filter(is_description, entries(folder)[0]), folder / DESCRIPTION)


def is_dataset(folder: Path) -> bool:
    if (folder / "imagesTr").is_dir():
        return True
    with suppress(ParotidSegError):  # Reading a case that needs the file reports it.
        description = _read(path) if (path := description_in(folder)).is_file() else {}
        return isinstance(description.get("dataset"), dict) or bool(description.get("training"))
    return False


def read_dataset(folder: Path) -> Dataset:
    path = description_in(folder)
    description = _read(path)
    channel = _ct_channel(description) or 0
    ending = str(description.get("file_ending", "")).lower()
    if ending and not image_extension(Path(f"image{ending}")):
        raise ParotidSegError(f"{path} has the file_ending {quoted(ending)}; convert to NRRD, NIfTI or MetaImage")
    found = {name: entries(folder / name)[0] if (folder / name).is_dir() else [] for name in FOLDERS}
    images, labels = (
        [file for file in found[name] if image_extension(file) and file.name.lower().endswith(ending)]
        for name in ("imagesTr", "labelsTr")
    )
    try:
        cases = _listed(description, folder, channel) or _paired(images, labels, channel)
    except (LookupError, TypeError) as error:
        raise ParotidSegError(f'{path} lists a case without its CT or its "label"; correct it') from error

    used = {file for image, maps in cases.values() for file in (image, *maps)}
    passed_over = [(folder / name, "test cases are not used") for name in ("imagesTs", "labelsTs") if found[name]]
    passed_over += [
        (file, f"{DESCRIPTION} makes it neither the CT nor the labels of a case")
        for file in found["imagesTr"] + found["labelsTr"]
        if file not in used
    ]
    passed_over += [(path, f"its key {quoted(key)}") for key in description if not _KNOWN_KEYS.fullmatch(key)]
    if str(description.get("numTraining", len(cases))) != str(len(cases)):
        passed_over.append((path, f"its numTraining, which is not the {len(cases)} cases that were found"))
    return Dataset(cases, passed_over)


def read_legend(path: Path) -> Legend:
    """From either version of dataset.json. One whose images are not plain CT files is refused."""
    description = _read(path)
    if _ct_channel(description) is None:
        names = ", ".join(map(quoted, _channels(description).values()))
        raise ParotidSegError(f'the channels in {path} are {names}, and not one CT; name the planning CT\'s "CT"')
    if (reader := description.get("overwrite_image_reader_writer")) and reader not in _PLAIN_READERS:
        raise ParotidSegError(f"{path} has overwrite_image_reader_writer {quoted(reader)}, which is not understood")
    legend: Legend = defaultdict(list)
    try:
        labels = description["labels"].items()
        if all(key.strip().isdigit() for key, _ in labels):
            labels = [(name, value) for value, name in labels]
        for name, value in labels:
            legend[str(name)] += map(_whole_number, value if isinstance(value, list) else [value])
    except (KeyError, AttributeError, TypeError, ValueError) as error:
        raise ParotidSegError(f'{path} needs an entry such as "labels": {{"Parotid_L": 1, "Parotid_R": 2}}') from error
    for name, values in legend.items():
        sharing = [other for other in legend if legend[other] == values and match_side(other) is not match_side(name)]
        if match_side(name) and (sharing or 0 in values):
            shared = quoted(sharing[0]) if sharing else "the background"
            raise ParotidSegError(f"in {path}, {quoted(name)} has the value of {shared}; give it its own")
    return {name: values for name, values in legend.items() if values and 0 not in values}


def _whole_number(value: Any) -> int:
    if not float(value).is_integer():
        raise ValueError(value)
    return int(float(value))


def _channels(description: dict[str, Any]) -> dict[str, Any]:
    channels = description.get("channel_names") or description.get("modality") or {"0": "CT"}
    if isinstance(channels, dict):
        return channels
    return {str(number): name for number, name in enumerate(channels if isinstance(channels, list) else [channels])}


def _ct_channel(description: dict[str, Any]) -> int | None:
    """The first that is called CT, or else has that word in its name."""
    names = {int(key): str(name).strip() for key, name in _channels(description).items() if key.strip().isdecimal()}
    ct = [number for number, name in names.items() if name.upper() == "CT"]
    ct += [number for number, name in names.items() if "ct" in words(name)]
    ct += [number for number, name in names.items() if len(names) == 1 and name.lower() in _NORMALISATIONS]
    return ct[0] if ct else None


def _listed(description: dict[str, Any], folder: Path, channel: int) -> Pairs:
    """The cases that dataset.json gives by their paths, if it does."""

    def file(text: str) -> Path:
        return folder / os.path.expandvars(text).replace("\\", "/")

    if isinstance(listed := description.get("dataset"), dict):
        return {
            re.sub(r"[/\\]", "_", name): (file(case["images"][channel]), [file(case["label"])])
            for name, case in listed.items()
        }
    cases: Pairs = {}
    for case in description.get("training") or []:
        image = file(case["image"])  # The first version of nnU-Net lists it without its channel's number.
        numbered = image.with_name(f"{stem(image)}_{channel:04}{image_extension(image)}")
        name = stem(image) if stem(image) not in cases else f"{stem(image)}-{len(cases)}"
        cases[name] = numbered if numbered.exists() else image, [file(case["label"])]
    return cases


def _paired(images: list[Path], labels: list[Path], channel: int) -> Pairs:
    """The cases by their files' names: `p1_0000.nii.gz` and `p1.nii.gz`."""
    labels_by_name = defaultdict(list)
    for path in labels:
        labels_by_name[folded(stem(path))].append(path)
    cases = {}
    for image in images:
        numbered = re.fullmatch(r"(.+)_(\d{4})", stem(image))
        if not numbered or folded(stem(image)) in labels_by_name:  # The Decathlon has no channel numbers.
            cases[stem(image)] = image, labels_by_name.get(folded(stem(image)), [])
        elif int(numbered[2]) == channel:
            cases[numbered[1]] = image, labels_by_name.get(folded(numbered[1]), [])
    return cases


def _read(path: Path) -> dict[str, Any]:
    def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        for key, value in pairs:
            if value is not entries[key] and value != entries[key]:
                raise ParotidSegError(f"{path} gives {quoted(key)} two values; keep one")
        return entries

    try:
        description = json.loads(read_text(path), object_pairs_hook=each_once)
    except json.JSONDecodeError as error:
        raise ParotidSegError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}); correct it") from error
    return description if isinstance(description, dict) else {}
