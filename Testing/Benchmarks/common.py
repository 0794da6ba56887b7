"""What the benchmarks share: their data, timed processes, and the tables that they write into the docs."""

import argparse
import compileall
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from .paired import paired_difference

ROOT = Path(__file__).resolve().parents[2]
PAROTIDSEG = (sys.executable, "-m", "ParotidSegLib")


@dataclass
class Bench:
    data: Path
    work: Path

    @property
    def validation(self):
        return self.data / "openkbp" / "validation"

    def atlas(self, count, start=0):
        """A folder of `count` atlas cases, in the order of their names."""
        cases = sorted((self.data / "openkbp" / "atlas").iterdir())[start : start + count]
        return self.folder_of(cases, self.work / f"atlas-{start}-{count}")

    def folder_of(self, cases, folder=None):
        folder = folder or self.fresh()
        if not folder.exists():
            folder.mkdir()
            for case in cases:
                (folder / case.name).symlink_to(case)
        return folder

    def fresh(self, suffix=""):
        """A path that does not exist yet."""
        return Path(tempfile.mkdtemp(dir=self.work)) / f"out{suffix}"

    def empty_cache(self):
        os.environ["PAROTIDSEG_CACHE"] = str(self.fresh())


@contextmanager
def bench(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with openkbp/atlas, openkbp/validation and planning-ct")
    compileall.compile_dir(ROOT / "ParotidSegLib", quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as work:
        setup = Bench(parser.parse_args().data.resolve(), Path(work))
        setup.empty_cache()
        yield setup


@dataclass
class Cost:
    seconds: float
    megabytes: float
    """The largest sum of resident memory over the process and its children, sampled."""

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:.0f} MB"


def megabytes(process):
    with suppress(psutil.Error):
        return sum(one.memory_info().rss for one in (process, *process.children(recursive=True))) / 1e6
    return 0


def run(*command, cwd=ROOT):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL)
    ticks = count()
    while process.poll() is None:
        if next(ticks) % 20 == 10:
            peak = max(peak, megabytes(process))
        time.sleep(0.003)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - start, peak)


def parotidseg(*words):
    return run(*PAROTIDSEG, *words)


def median_cost(measure, runs=5):
    return sorted((measure() for _ in range(runs)), key=lambda cost: cost.seconds)[runs // 2]


def difference(first, second):
    found = paired_difference(first, second)
    return f"{found.mean:+.3f} ({found.low:+.3f} to {found.high:+.3f})"


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def machine():
    return f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}, Python {platform.python_version()}"


def publish(page, name, text):
    """Print a result, and put it between its two marks in a page of the docs."""
    print(text, end="\n\n", flush=True)
    path = ROOT / "docs" / page
    pattern = f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    content, found = re.subn(pattern, lambda _: text + "\n", path.read_text(encoding="utf-8"), count=1, flags=re.DOTALL)
    assert found, f"{page} has no place for {name}"
    path.write_text(content, encoding="utf-8")
