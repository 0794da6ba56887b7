"""Reading an atlas case: its CT and the glands that were drawn on it."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..io.file_roles import holds_labels, is_label_name, is_other_modality, prefixes
from ..io.listing import image_extension, stem
from ..io.provenance import Origin
from ..io.scan import Scan, dicom_headers, of_series, read_scan, scan_among
from ..io.structures.choice import choose_glands, inventory
from ..io.structures.label_file import is_of_another_scan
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
    origins: dict[Side, Origin] = field(default_factory=dict)


def read_case(case: AtlasCase, *, own_if_alone: bool = False) -> ContouredCase:
    """With `own_if_alone`, ParotidSeg's unedited result counts on a side that has no other contour."""
    scan, structures = read_case_scan(case)
    structures += image_structures(case, scan)
    choice = choose_glands(
        structures, case.names, scan.volume.grid, own_results=case.reviewed, own_if_alone=own_if_alone
    )
    problems = [*choice.unresolved, *choice.missing.values()]
    remedy = f'if a clinician has reviewed it, pass --reviewed or write "reviewed = yes" in {NAMES_FILE}'
    problems += [
        f"the {side.word} gland {quoted(structure.name)} in {structure.file.name} is ParotidSeg's own unedited result; "
        + ("it was passed over for the other contour" if own_if_alone else remedy)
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
        for side, gland in choice.glands.items()
        if gland.has_foreign_grid or is_of_another_scan([gland.structure], scan)
    }
    masks = {side: gland.mask for side, gland in choice.glands.items()}
    names = {side: gland.structure.name for side, gland in choice.glands.items()}
    origins = {side: gland.origin for side, gland in choice.glands.items()}
    return ContouredCase(scan, masks, names, tuple(problems), faults, origins)


def read_case_scan(case: AtlasCase) -> tuple[Scan, list[Structure]]:
    """The CT, and the structures that DICOM files have on it."""
    if not (case.series_files or case.path.is_dir()):
        return read_scan(case.path), []
    if not (headers := of_series(dicom_headers(case.files), case.series_files)):
        return scan_among(case.files, headers, case.path), []
    from ..io.dicom.series import contour_files
    from ..io.dicom.structures import dicom_structures

    contours = contour_files(headers) if case.series_files else []
    scan = scan_among(case.files, headers, case.source or case.path, contours=contours)
    return scan, dicom_structures(headers, scan)


def image_structures(case: AtlasCase, scan: Scan) -> list[Structure]:
    """Each of the case's other images is a segmentation, a label map, or the mask of one structure."""
    starts = [*prefixes(scan.files[0]), case.name, *([case.source.name] if case.source else [])]
    images = [ContourImage(path, starts) for path in case.files if image_extension(path) and path not in scan.files]
    images = [image for image in images if not image.is_probability]
    wanted = {folded(name) for name in case.names.values()}
    description = next(filter(nnunet.is_description, case.files), None)
    nameless = [
        image for image in images if not (image.is_segmentation or image.side or wanted & image.one_mask().spellings())
    ]
    label_maps = [image for image in nameless if _is_called_label_map(image, wanted)]
    label_maps += _lone_label_map([image for image in nameless if not image.mark], wanted, has_legend=bool(description))
    structures = []
    for image in images:
        if image.is_segmentation:
            structures += image.segments()
        elif image not in label_maps:
            structures.append(image.one_mask())
        elif description:
            structures += image.named_labels(nnunet.read_legend(description))
        else:
            structures += image.numbered_labels()
    return structures


def _is_called_label_map(image: ContourImage, wanted: Collection[str]) -> bool:
    """By ParotidSeg's mark, by its name, or by the user in a line such as `left = organs:7`."""
    files_wanted = {name.rpartition(":")[0] for name in wanted}
    return bool(image.mark) or is_label_name(image.own_name) or folded(stem(image.path)) in files_wanted


def _lone_label_map(images: list[ContourImage], wanted: Collection[str], *, has_legend: bool) -> list[ContourImage]:
    """The only image that could be a label map, if it looks like one. Of several, nothing says which has the glands."""
    if has_legend and len(images) == 1:
        return images
    images = [one for one in images if not is_other_modality(one.own_name) and holds_labels(one.path) is not False]
    if len(images) != 1 or not (values := images[0].values):
        return []
    # One value alone is the mask of who knows what, unless something says what that value means.
    return images if len(values) > 1 or has_legend or str(values[0]) in wanted else []
