"""The `parotidseg` command. Each command's module imports the library only when it runs, so that help is instant."""

import argparse
from collections.abc import Sequence

from .. import __version__
from ..errors import Cancelled, ParotidSegError, UsageError
from . import (
    add_case,
    batch,
    check_atlas,
    cross_validate,
    demo,
    describe,
    download_atlas,
    evaluate,
    export,
    measure,
    options,
    segment,
    train,
)
from .console import Console, EventConsole
from .process import quick_process

_COMMANDS = (
    demo,
    segment,
    batch,
    train,
    describe,
    check_atlas,
    add_case,
    export,
    measure,
    evaluate,
    cross_validate,
    download_atlas,
)
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success and 1 for refused input or failed cases. Wrong usage exits with 2."""
    parser = argparse.ArgumentParser(
        prog="parotidseg",
        description="Outline the parotid glands on planning CT. Research software: contours need a clinician's review.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.add_argument("--events", action="store_true", help="print progress and the result as JSON lines")
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    console = EventConsole() if arguments.events else Console()
    try:
        options.check(arguments)
        with quick_process(downloads=arguments.run is download_atlas.run):
            arguments.run(arguments, console)
    except (ParotidSegError, OSError) as error:
        console.error(error)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        console.error(MemoryError("out of memory; close other programs, or use a smaller scan or atlas"))
        return 1
    except (KeyboardInterrupt, Cancelled):
        console.error(Cancelled("cancelled"))
        return _INTERRUPTED
    return 0
