"""A structure as a file lists it, before it is read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import ParotidSegError
from ...sides import Side
from ...volume import Volume
from ..provenance import Mark, Origin
from .names import folded


class NotWhole(ParotidSegError):
    """A structure cannot be read in full. The others in its file may be."""


@dataclass(frozen=True)
class Structure:
    name: str
    side: Side | None
    """The gland that it is, going by its name or terminology."""
    file: Path
    mask: Callable[[], Volume]
    """Reads it as booleans, on any grid. Only the glands are ever read."""
    alias: str = ""
    """Another name that a user may give for it."""
    mark: Mark | None = None
    """ParotidSeg's, if it ever wrote this structure."""
    declared: Origin | None = None
    """What a DICOM file says of who drew it."""
    approved: bool = False
    by_planes: bool = False
    """Whether its format leaves out the slices that were not drawn on, as DICOM's do."""

    def spellings(self) -> set[str]:
        """What a user may call it, in any letter case."""
        return {folded(name) for name in (self.name, self.alias, f"{self.file.name}:{self.name}")}
