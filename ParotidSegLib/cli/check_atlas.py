"""Show what was matched in each case of an atlas, and its problems."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import cast

from ..events import CaseResult, CheckAtlasResult
from . import options
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("atlas", type=Path, metavar="ATLAS")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options.add_structures(parser)
    options.add_reviewed(parser)


def run(arguments: Namespace, console: Console) -> None:
    from ..atlas.cases import Atlas, check_cases

    atlas = Atlas(arguments.atlas, options.structures(arguments), arguments.reviewed)
    cases = check_cases(atlas, console.progress)
    lines = []
    for case in cases:
        glands = ("left", case.left, case.left_ml), ("right", case.right, case.right_ml)
        matches = (f"{side} {name} ({ml:.1f} ml)" if name else f"no {side} gland" for side, name, ml in glands)
        source = f" (in {found})" if (found := atlas.cases[case.name].source) else ""
        lines += [
            f"{case.name}{source}: {', '.join(matches)}",
            *(f"    problem: {problem}" for problem in case.problems),
        ]
    lines += atlas.passed_over
    lines.append(f"{len(cases)} cases, {sum(bool(case.problems) for case in cases)} with problems")
    values = CheckAtlasResult(cases=[cast(CaseResult, vars(case)) for case in cases], passed_over=atlas.passed_over)
    console.result(values, json.dumps(values, indent=1) if arguments.json else "\n".join(lines))
