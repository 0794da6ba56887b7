"""Reading an atlas case: its CT and the glands that were drawn on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import SimpleITK as sitk

from ..io.file_roles import is_label_name, prefixes
from ..io.listing import image_extension, stem
from ..io.scan import Scan, dicom_headers, read_scan, scan_among
from ..io.structures.choice import choose_glands, inventory
from ..io.structures.label_file import of_another_scan
from ..io.structures.mask_files import ContourImage
from ..io.structures.names import folded
from ..io.structures.names_file import NAMES_FILE
from ..io.structures.structure import Structure
from ..privacy import quoted
from ..sides import Side
from ..volume import Volume
from . import nnunet
from .folder import AtlasCase, find_cases

__all__ = ["AtlasCase", "ContouredCase", "find_cases", "read_case"]


@dataclass(frozen=True)
class ContouredCase:
    scan: Scan
    glands: dict[Side, Volume]
    """0 and 1, upright, each in its own box of the scan's grid. A side that is missing is unknown, not background."""
    structures: dict[Side, str]
    """The name of the structure behind each gland."""
    problems: tuple[str, ...]
    faults: dict[Side, str] = field(default_factory=dict)
    """Why a gland that was read must not be used, as far as is known without looking at the anatomy."""

    @property
    def masks(self) -> dict[Side, sitk.Image]:
        """The glands on the scan's whole grid, for SimpleITK."""
        return {side: gland.labels_on(self.scan.volume.grid).to_image() for side, gland in self.glands.items()}


def read_case(case: AtlasCase) -> ContouredCase:
    legends = [nnunet.read_legend(path) for path in case.files if path.name == nnunet.DESCRIPTION]
    scan, structures = read_case_scan(case)
    structures += _image_structures(case, scan, legends[0] if legends else None)
    choice = choose_glands(structures, case.names, scan.volume.grid, own_results=case.reviewed)
    problems = [*choice.unresolved, *choice.missing.values()]
    problems += [
        f"the {side.word} gland {quoted(structure.name)} in {structure.file.name} is ParotidSeg's own unedited result; "
        f'if a clinician has reviewed it, pass --reviewed or write "reviewed = yes" in {NAMES_FILE}'
        for side, structure in choice.awaiting_review.items()
    ]
    if not choice.glands and not problems:
        problems.append(
            f"no parotid gland found ({inventory(structures)}); add its contours, or name them in {NAMES_FILE}"
        )
    faults = {side: gland.fault for side, gland in choice.glands.items() if gland.fault}
    faults |= {
        side: f"the {side.word} gland was made for another scan; if it is for a resampled or cropped copy of this one, "
        "convert it with export --resampled"
        for side in of_another_scan(choice.glands, scan)
    }
    masks = {side: gland.mask for side, gland in choice.glands.items()}
    names = {side: gland.structure.name for side, gland in choice.glands.items()}
    return ContouredCase(scan, masks, names, tuple(problems), faults)


def read_case_scan(case: AtlasCase) -> tuple[Scan, list[Structure]]:
    """The CT, and the structures that DICOM files have on it."""
    if not case.path.is_dir():
        return read_scan(case.path), []
    if not (headers := dicom_headers(case.files)):
        return scan_among(case.files, headers, case.path), []
    from ..io.dicom.structures import dicom_structures, series_choosers

    scan = scan_among(case.files, headers, case.path, contours=series_choosers(headers))
    return scan, dicom_structures(headers, scan)


def _image_structures(case: AtlasCase, scan: Scan, legend: nnunet.Legend | None) -> list[Structure]:
    """Each of the case's other images is a segmentation, a label map, or the mask of one structure."""
    starts = [*prefixes(scan.files[0]), case.name]
    images = [ContourImage(path, starts) for path in case.files if image_extension(path) and path not in scan.files]
    images = [image for image in images if not image.is_probability]
    wanted = {folded(name) for name in case.names.values()}
    nameless = [
        image for image in images if not (image.is_segmentation or image.side or wanted & image.one_mask().spellings())
    ]
    structures = []
    for image in images:
        if image.is_segmentation:
            structures += image.segments()
        elif image in nameless and _is_label_map(image, nameless, wanted, has_legend=legend is not None):
            structures += image.numbered_labels() if legend is None else image.named_labels(legend)
        else:
            structures.append(image.one_mask())
    return structures


def _is_label_map(
    image: ContourImage, nameless: Sequence[ContourImage], wanted: Collection[str], *, has_legend: bool
) -> bool:
    """Whether the values of an image that is not named as a gland stand for structures."""
    if image.mark or is_label_name(image.own_name):
        return True
    if any(name.rpartition(":")[0] == folded(stem(image.path)) for name in wanted):  # As in `left = organs:7`.
        return True
    others = [other for other in nameless if other is not image and not other.mark]
    if others or image.values is None:  # With several, nothing says which of them holds the glands.
        return False
    # One value alone is the mask of who knows what, unless something says what that value means.
    return len(image.values) > 1 or has_legend or any(str(value) in wanted for value in image.values)
