"""What one source, a model or a folder of contours, has made of one case."""

from dataclasses import dataclass, field

from ..atlas.folder import AtlasCase
from ..errors import ParotidSegError
from ..io.scan import Scan
from ..io.structures.gland import Gland
from ..model import Model
from ..privacy import shareable
from ..progress import Notify
from ..segmentation import segment
from ..sides import Side
from ..volume import Volume
from .contours import ContourFolder
from .measures import Pair


@dataclass(frozen=True)
class Attempt:
    """Its text is fit to share."""

    masks: dict[Side, Volume] = field(default_factory=dict)
    failure: str = "no gland found"
    """For a side whose mask is empty or absent, unless it is missing."""
    missing: dict[Side, str] = field(default_factory=dict)
    """Why a side cannot be scored at all."""
    confidences: dict[Side, float] = field(default_factory=dict)
    given: dict[Side, Gland] = field(default_factory=dict)
    """The glands behind the masks, if they were read from files."""
    version: str = ""
    """Of the ParotidSeg whose batch made those, if one did."""

    @classmethod
    def of_model(cls, case: AtlasCase, scan: Scan, model: Model) -> "Attempt":
        try:
            result = segment(scan, model)
        except ParotidSegError as error:
            return cls(failure=shareable(str(error), case.path, case.files))
        return cls(result.masks, confidences={side: gland.confidence for side, gland in result.glands.items()})

    @classmethod
    def of_folder(cls, case: AtlasCase, scan: Scan, name: str, source: ContourFolder, notify: Notify) -> "Attempt":
        contours = source.read(case, scan)
        for reason in dict.fromkeys(contours.missing.values()):
            notify(f"missing from {name}: {case.name}: {reason}")
        files = [*case.files, *contours.files, case.path, source.folder]
        missing = {
            side: shareable(reason, source.folder / case.name, files, is_named=False)
            for side, reason in contours.missing.items()
        }
        masks = {side: gland.mask for side, gland in contours.glands.items()}
        return cls(masks, missing=missing, given=contours.glands, version=contours.version)

    def is_copied_by(self, reference: Volume, side: Side) -> bool:
        """Whether a reference is our own result, from which some program has stripped the mark."""
        is_ours = side not in self.given or self.given[side].awaits_review
        return is_ours and Pair.of(self.masks.get(side), reference).is_identical

    def maker(self, side: Side) -> str:
        """Who drew a gland that was given, as far as its files say."""
        gland = self.given[side]
        if gland.mark.model:
            return f"{gland.origin}, from {f'ParotidSeg {self.version}'.strip()}, model {gland.mark.model}"
        return f"marked as {gland.origin}" if gland.structure.declared or gland.structure.mark else "of unstated origin"
