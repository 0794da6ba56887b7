"""Outline the glands in the embedded sample, an average head."""

from argparse import ArgumentParser, Namespace

from . import options, segment
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output(parser, "DIR", "the folder for labels.nrrd and preview.png")


def run(arguments: Namespace, console: Console) -> None:
    from ..alignment.template import SAMPLE_FILE

    parser, out = ArgumentParser(), arguments.output
    segment.add_arguments(parser)
    words = [str(SAMPLE_FILE), f"--output={out / 'labels.nrrd'}", f"--preview={out / 'preview.png'}"]
    segment.run(parser.parse_args(words + ["--overwrite"] * arguments.overwrite), console)
