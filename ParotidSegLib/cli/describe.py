"""Print a model's name, date, note, settings and checksums."""

import hashlib
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=options.model_file, metavar="MODEL", help="a model file, or the word builtin")


def run(arguments: Namespace, console: Console) -> None:
    from ..description import facts
    from ..model import load_model

    model = load_model(arguments.model)
    checksum = hashlib.sha256(arguments.model.read_bytes()).hexdigest()
    settings = model.settings.in_effect | {"cut": model.cut}
    found = dict.fromkeys(("Name", "Date", "Note"), "(none given)") | facts(model) | {"File SHA-256": checksum}
    lines = [f"{heading}: {text}" for heading, text in found.items()] + ["Settings:"]
    lines += [f"  {name} = {','.join(one) if isinstance(one, tuple) else one}" for name, one in settings.items()]
    values = {"identity": model.identity, "sha256": checksum, "cases": model.atlas.cases, "settings": settings}
    console.result(asdict(model.about) | values, "\n".join(lines))
