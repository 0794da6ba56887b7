"""Which CT series of a tree are an atlas's cases: those that contours refer to, wherever either lies."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ParotidSegError
from ..io.listing import image_extension
from ..io.scan import dicom_headers
from ..io.tree import Tree

if TYPE_CHECKING:
    from ..io.dicom.discovery import Series


class AtlasSeries:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._owner = {path: scan for scan in tree.scans for path in scan.linked}
        self._is_contoured = cache(_is_contoured)
        self.of_home = {home: scan for home in (tree.folder, *tree.folders) if (scan := self._meant_by(home))}
        """The scan that a folder is the case of."""
        at_home = set(self.of_home.values())
        self.homeless = [scan for scan in tree.scans if scan not in at_home and self._is_contoured(scan)]
        """The contoured scans that have no folder of their own."""

    def is_case(self, home: Path, files: list[Path]) -> bool:
        """Whether a folder is read as a whole, if only so that its fault is reported."""
        if any(map(self._is_contoured, self._tree.scans_in.get(home, []))):
            return home in self.of_home
        if any(map(image_extension, files)):
            return True
        if self.homeless or home in self.of_home:
            return not self.homeless
        return not (any(path in self._owner for path in files) or self._tree.giveaways(codes=False).are_in(home.name))

    def files_of(self, home: Path, files: list[Path]) -> list[Path]:
        """A folder's files without other scans' contours, and with its own scan's from elsewhere.

        Those in the folder of a copy of the scan stay with the copy, as a second reader's may.
        """
        if (scan := self.of_home.get(home)) is None:
            return files
        outside = [path for path in scan.contours if self.of_home.get(self._tree.home[path]) is not scan]
        return [*(path for path in files if self._owner.get(path, scan) is scan), *outside]

    def _meant_by(self, home: Path) -> "Series | None":
        scans = self._tree.scans_in.get(home, [])
        scans = scans if len(scans) == 1 else list(filter(self._is_contoured, scans))
        return scans[0] if len(scans) == 1 and scans[0].homes[home] else None


def _is_contoured(scan: "Series") -> bool:
    """Planning systems give every series an empty set."""
    from ..io.dicom.structures import has_contours

    try:
        return any(map(has_contours, dicom_headers(scan.contours)))
    except ParotidSegError:
        return True  # It is reported as a case that cannot be read.
