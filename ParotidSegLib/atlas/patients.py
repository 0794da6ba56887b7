"""Which cases of an atlas are of one patient, and so must stay on one side of any split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from ..alignment.region import Region
from ..alignment.template import REGION_GRID
from ..people import is_placeholder
from ..volume import Grid
from .prepared import PreparedCase

_DETAIL_GRID = Grid.spanning(REGION_GRID.corners().min(axis=0), REGION_GRID.corners().max(axis=0), (3, 3, 3))
_COARSE_VOXELS = 2
"""What is coarser than this all heads have in common, so it is taken away before they are compared."""
_SAME_HEAD_CORRELATION = 0.6
"""OpenKBP's 152 training patients reach 0.53 at most. Eight simulated repeats (moved, bent, noisy) start at 0.79."""


@dataclass(frozen=True, repr=False)
class Patient:
    """As a DICOM header has it. It is read when it is needed and never stored, not even as a hash."""

    id: str
    birth_date: str = ""
    sex: str = ""


def read_patient(path: Path) -> Patient:
    from ..io.dicom.file import read_header, text

    header = read_header(path).header
    return Patient(*(text(header, keyword) for keyword in ("PatientID", "PatientBirthDate", "PatientSex")))


def group_patients(
    cases: Mapping[str, PreparedCase], patients: Mapping[str, Patient]
) -> tuple[dict[str, int], list[str]]:
    """A number for each case, and what the user should know of the choice. `patients` has the DICOM cases.

    Cases share a number through any chain of the same scan, the same ID or, under placeholder IDs, the same head.
    """
    nameless = _under_placeholders(cases, patients)
    groups = DisjointSet(cases)
    scans = [(case.scan_digest, name) for name, case in cases.items() if case.scan_digest]
    ids = [(patient.id, name) for name, patient in patients.items() if name not in nameless]
    for first, *others in (*_grouped(scans), *_grouped(ids), *_same_heads({name: cases[name] for name in nameless})):
        for other in others:
            groups.merge(first, other)
    numbers: dict[str, int] = {}
    remarks = [f"taken as one patient, by their ID: {', '.join(names)}" for names in _grouped(ids) if len(names) > 1]
    if len(nameless) > 1:
        heads = len({groups[name] for name in nameless})
        remarks.append(f"{len(nameless)} cases have no ID of their own; by their anatomy they are of {heads} patients")
    return {name: numbers.setdefault(groups[name], len(numbers)) for name in cases}, remarks


def _under_placeholders(cases: Mapping[str, PreparedCase], patients: Mapping[str, Patient]) -> set[str]:
    """The cases whose ID is no one patient's: by its wording, because all have it, or because their births differ."""
    usable = {name for name, case in cases.items() if case.glands}
    nameless: set[str] = set()
    for names in _grouped((patient.id, name) for name, patient in patients.items()):
        sharing = [patients[name] for name in names]
        births, sexes = {one.birth_date for one in sharing} - {""}, {one.sex for one in sharing} & {"F", "M"}
        if is_placeholder(sharing[0].id) or usable <= set(names) or max(len(births), len(sexes)) > 1:
            nameless.update(names)
    return nameless


def _grouped(pairs: Iterable[tuple[Hashable, str]]) -> list[list[str]]:
    groups = defaultdict(list)
    for key, name in pairs:
        groups[key].append(name)
    return list(groups.values())


def _same_heads(cases: Mapping[str, PreparedCase]) -> list[Sequence[str]]:
    regions = [(name, region) for name, case in cases.items() for region, _ in case.glands.values()]
    if len(cases) < 2 or not regions:
        return []
    alike = np.corrcoef([_detail(region) for _, region in regions], dtype=np.float32) > _SAME_HEAD_CORRELATION
    return [[regions[index][0] for index in np.flatnonzero(row)] for row in np.atleast_2d(alike)]


def _detail(region: Region) -> np.ndarray:
    hu = region.sampled(_DETAIL_GRID, _DETAIL_GRID.spacing_mm).astype(np.float32)
    return (hu - ndimage.gaussian_filter(hu, _COARSE_VOXELS)).ravel()
