"""nnU-Net's data sets: imagesTr, labelsTr and dataset.json."""

import json
import re
from pathlib import Path
from typing import Any

from ..errors import ParotidSegError
from ..io.listing import entries, image_extension, stem
from ..io.structures.names_file import read_text

DESCRIPTION = "dataset.json"
FOLDERS = ("imagesTr", "labelsTr", "imagesTs", "labelsTs")


def is_dataset(folder: Path) -> bool:
    return (folder / "imagesTr").is_dir()


def training_pairs(folder: Path) -> list[tuple[str, Path, list[Path]]]:
    """The name, the CT and the label map (if there is one) of each case."""
    description = _read(folder / DESCRIPTION)
    channels = description.get("channel_names") or description.get("modality") or {"0": "CT"}
    channels = channels if isinstance(channels, dict) else {}
    ct = [str(key).strip().zfill(4) for key, name in channels.items() if str(name).strip().upper() == "CT"]
    channel = ct[0] if ct else "0000"
    labels = entries(folder / "labelsTr")[0] if (folder / "labelsTr").is_dir() else []
    labels = [path for path in labels if image_extension(path)]
    pairs = []
    for image in filter(image_extension, entries(folder / "imagesTr")[0]):
        numbered = re.fullmatch(r"(.+)_(\d{4})", stem(image))
        # The Medical Segmentation Decathlon, which the layout comes from, has no channel numbers.
        name = stem(image) if not numbered or stem(image) in map(stem, labels) else numbered[1]
        if name == stem(image) or stem(image).endswith(channel):
            pairs.append((name, image, [path for path in labels if stem(path) == name]))
    return pairs


def read_legend(path: Path) -> dict[str, list[int]]:
    """The label values of each structure, from either version of dataset.json."""
    try:
        labels = _read(path)["labels"].items()
        if all(key.strip().isdigit() for key, _ in labels):
            labels = [(name, value) for value, name in labels]
        legend = {
            str(name): [int(one) for one in (value if isinstance(value, list) else [value])] for name, value in labels
        }
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError) as error:
        raise ParotidSegError(f'{path} needs an entry such as "labels": {{"Parotid_L": 1, "Parotid_R": 2}}') from error
    return {name: values for name, values in legend.items() if 0 not in values}


def _read(path: Path) -> dict[str, Any]:
    try:
        description = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ParotidSegError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}); correct it") from error
    return description if isinstance(description, dict) else {}
