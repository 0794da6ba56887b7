"""What the cases of a batch are called: after the file or folder that is theirs alone, or else neutrally."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.listing import image_extension, stem, unique_names
from ..io.tree import Tree
from .record import Record, digest_of
from .source import files_to_read

if TYPE_CHECKING:
    from ..io.dicom.discovery import Series

_IMAGE_DIGITS = 12


class Names:
    """A name that has results stays, however the folder changes around its scan."""

    def __init__(self, tree: Tree, images: Sequence[Path], out: Path | None, earlier: Mapping[str, str]) -> None:
        self._tree, self._out = tree, out
        self.own_folders: dict[Series, Path] = {}
        for home in tree.folders:
            scan = tree.only_scan(home)
            if scan and (earlier.get(scan.name) == home.name or scan not in self.own_folders):
                self.own_folders[scan] = home
        self.first_version_inputs: dict[Series, str] = {}
        self.of_image, plain = self._after_paths(images)
        self.is_archive = self._hides_codes = any(scan not in plain for scan in tree.scans)
        self.neutral: set[str] = set()

        kept = self._of_first_version(plain) | self._still_fitting(earlier)
        taken = {name.casefold() for name in kept.values()}
        self.of_series: dict[Series, str] = {}
        for scan in tree.scans:
            name = plain.get(scan, "")
            is_free = name and name.casefold() not in taken and not self.gives_away(name)
            if scan not in self.own_folders and self._hides_codes:
                is_free = False
            self.of_series[scan] = kept.get(scan) or (name if is_free else scan.name)
            if self.of_series[scan] == scan.name:
                self.neutral.add(scan.name)
        for path, name in self.of_image.items():
            if name.casefold() in taken or (self.gives_away(name) and not self._record(name)):
                self.of_image[path] = self._after_content(path)
        self.is_archive |= bool(self.neutral)

    def gives_away(self, name: str) -> bool:
        return self._tree.giveaways(codes=self._hides_codes).are_in(name)

    def _after_paths(self, images: Sequence[Path]) -> "tuple[dict[Path, str], dict[Series, str]]":
        """A series that lies loose is named after the top folder, unless there is nothing but such series."""
        tree, own_name = self._tree, self._tree.folder.resolve().name
        loose = [one for one in tree.every_series if one.is_ct and one.homes.get(tree.folder)]
        loose = [one for one in loose if one not in self.own_folders]
        if not images and not self.own_folders:
            loose = [one for one in loose if not one.why_no_scan] if len(tree.scans) == 1 else []
        paths = sorted([*images, *self.own_folders.values()], key=lambda path: (path.is_dir(), path.name))
        choices = [(path.name if path.is_dir() else stem(path), path.name) for path in paths]
        names = unique_names(choices + [(own_name, own_name)] * len(loose))
        by_path = dict(zip(paths, names, strict=False))
        plain = {scan: by_path[home] for scan, home in self.own_folders.items()}
        return {path: by_path[path] for path in images}, plain | dict(zip(loose, names[len(paths) :], strict=True))

    def _still_fitting(self, earlier: Mapping[str, str]) -> "dict[Series, str]":
        """An earlier name goes with its series for as long as that lies where the name says."""
        kept: dict[str, Series] = {}
        for scan in self._tree.scans:
            name = earlier.get(scan.name, "")
            homes = {home.resolve().name if home == self._tree.folder else home.name for home in scan.homes}
            if name == scan.name or not homes.isdisjoint((name, re.sub(r"-\d+$", "", name))):
                kept.setdefault(name, scan)
        return {scan: name for name, scan in kept.items()}

    def _of_first_version(self, plain: "Mapping[Series, str]") -> "dict[Series, str]":
        """Version 0.1.0 kept no list of series. Its digest of a whole folder shows which of them it read."""
        tree, kept = self._tree, {}
        for scan in tree.scans:
            home = self.own_folders.get(scan) or next((home for home, whole in scan.homes.items() if whole), None)
            if home is None:
                continue
            name = plain.get(scan) or home.resolve().name
            if not (record := self._record(name)) or record.scan:
                continue
            if scan in self.own_folders:
                kept[scan] = name
            elif self._was_read(scan, home, record.input, is_named=scan in plain):
                kept[scan], self.first_version_inputs[scan] = name, record.input
        return kept

    def _was_read(self, scan: "Series", home: Path, digest: str, *, is_named: bool) -> bool:
        """From the folder as it is, where contours chose among its series, or as it was before the others came."""
        tree = self._tree
        others = [one for one in tree.scans_in[home] if one is not scan]
        theirs = {path for one in others for path in (*one.files, *one.linked)}
        lists = [[path for path in tree.files[home] if path not in theirs]]
        if is_named or (scan.contours and not any(one.contours for one in others)):
            lists.append(tree.files[home])
        with suppress(OSError):
            return any(digest_of(files_to_read(files)) == digest for files in lists)
        return False

    def _record(self, name: str) -> Record | None:
        return Record.read(self._out / name) if self._out else None

    def _after_content(self, path: Path) -> str:
        """A hash of the path could be tested against an ID."""
        images = [one for one in self._tree.files.get(path, [path]) if image_extension(one) and one.exists()]
        name = f"image-{digest_of(images[:1])[:_IMAGE_DIGITS]}"
        while name in self.neutral:
            name += "-copy"
        self.neutral.add(name)
        return name
