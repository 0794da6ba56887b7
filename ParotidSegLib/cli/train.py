"""Train a model on a folder of contoured cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("atlas", type=Path, metavar="ATLAS")
    options.add_output(parser, "MODEL", "the model file, by custom named .parotidseg")
    options.add_structures(parser)
    options.add_reviewed(parser)
    options.add_settings(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..io.outputs import check_output

    source = options.ModelSource(arguments)
    check_output(arguments.output, overwrite=arguments.overwrite, inputs=source.files)
    model, _ = source.load(console)
    model.save(arguments.output)
    text = f"Trained on {model.atlas.glands} glands of {model.atlas.cases} cases. Wrote {arguments.output}"
    console.result({"model": arguments.output, "cases": model.atlas.cases}, text)
