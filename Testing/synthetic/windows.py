"""Files as Windows treats them, simulated on any system.

- A file that a program holds open cannot be replaced, moved or deleted, and no folder around it can be moved.
- A folder never replaces another, not even an empty one.
- A folder made with mode 0o700 is its owner's alone. What is made in it stays so wherever it is moved.
- A read-only share claims to be writable, so `tempfile` takes each refusal for a clash of names and tries again.
"""

import errno
import math
import os
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

ENDLESS = 100


class Windows:
    """Make it after `tmp_path`, which would count as owner-only."""

    def __init__(self, monkeypatch):
        self._held, self._owner_only, self._read_only, self._refusals = {}, set(), set(), Counter()
        self._real = SimpleNamespace(mkdir=os.mkdir, replace=os.replace, unlink=os.unlink)
        for name, call in (("mkdir", self._mkdir), ("replace", self._replace), ("unlink", self._unlink)):
            monkeypatch.setattr(os, name, call)
        monkeypatch.setattr(os, "remove", self._unlink)
        monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        monkeypatch.setattr("shutil._use_fd_functions", False)
        monkeypatch.setattr("ParotidSegLib.files.RETRY_S", (0,) * 8)

    def hold(self, path, refusals=math.inf):
        """Keep a file open: as Excel does, or for a few attempts, as a virus scanner does."""
        self._held[Path(path)] = refusals

    def release(self, path):
        del self._held[Path(path)]

    def make_read_only(self, folder):
        self._read_only.add(Path(folder))

    def is_owner_only(self, path):
        return bool(self._owner_only & {Path(path), *Path(path).parents})

    def _refuse_if_held(self, path):
        for held, refusals in self._held.items():
            if refusals and held.is_relative_to(path) and held.exists():
                self._held[held] -= 1
                raise PermissionError(errno.EACCES, "The file is being used by another process", str(path))

    def _mkdir(self, path, mode=0o777):
        if (parent := Path(path).parent) in self._read_only:
            self._refusals[parent] += 1
            assert self._refusals[parent] < ENDLESS, "Windows would go on trying two billion times"
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        self._real.mkdir(path, mode)
        if mode == 0o700:
            self._owner_only.add(Path(path))

    def _replace(self, source, target):
        self._refuse_if_held(source)
        self._refuse_if_held(target)
        if Path(target).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        self._real.replace(source, target)
        (self._owner_only.add if self.is_owner_only(source) else self._owner_only.discard)(Path(target))

    def _unlink(self, path, *, dir_fd=None):
        self._refuse_if_held(path)
        self._real.unlink(path, dir_fd=dir_fd)
