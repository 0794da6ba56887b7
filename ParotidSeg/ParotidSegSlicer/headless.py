"""The body of Scripts/headless.py: the library's command, with its own output and exit code."""

import sys

from ParotidSegLib.errors import ParotidSegError

from .command import start_command
from .installer import install_packages, require_packages
from .tasks import Task, private_folder, wait

INSTALL = "--install-packages"


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    try:
        return wait(_run(arguments), lambda event: print(event.get("step"), file=sys.stderr))
    except ParotidSegError as error:
        print(f"parotidseg: {error}", file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> Task[int]:
    if arguments[:1] == [INSTALL]:
        yield from install_packages()
        if not (arguments := arguments[1:]):
            return 0
    require_packages(f"put {INSTALL} before the other arguments to install them")
    with private_folder() as folder, start_command(arguments, folder) as child:
        for _ in child.polls():
            for written, stream in ((child.stdout, sys.stdout), (child.stderr, sys.stderr)):
                if written:
                    print(written.decode(errors="replace"), end="", file=stream, flush=True)
                    written.clear()
            yield None
    if child.exit_code < 0:
        raise ParotidSegError(f"the worker was killed by signal {-child.exit_code}")
    return child.exit_code
