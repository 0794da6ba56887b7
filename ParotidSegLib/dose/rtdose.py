"""Reading an RT Dose object."""

import numpy as np
from pydicom import uid

from ..io.dicom.file import DicomFile, numbers, parsing, pixel_steps, position_lps, read_header, text
from ..io.dicom.pixels import stored_frames
from ..io.dicom.volume import POSITION_TOLERANCE_MM
from ..io.grid import check_geometry, check_size
from ..io.listing import unreadable, unsupported
from ..privacy import quoted
from ..volume import Grid, Volume, translation
from .distribution import Dose

_TERMS = {
    "DoseUnits": (("GY",), {"RELATIVE": "in RELATIVE units", "CGY": "in CGY, which is no DICOM unit"}),
    "DoseType": (("PHYSICAL",), {"EFFECTIVE": "an EFFECTIVE dose", "ERROR": "a dose ERROR"}),
    "DoseSummationType": (
        ("PLAN", "MULTI_PLAN"),
        {
            "BEAM": "a BEAM dose",
            "FRACTION": "a FRACTION dose",
            "BRACHY": "a BRACHY dose",
            "BEAM_SESSION": "a BEAM_SESSION dose",
            "FRACTION_SESSION": "a FRACTION_SESSION dose",
            "BRACHY_SESSION": "a BRACHY_SESSION dose",
            "CONTROL_POINT": "a CONTROL_POINT dose",
            "RECORD": "a treatment RECORD's dose",
            "PLAN_OVERVIEW": "a PLAN_OVERVIEW dose",
        },
    ),
}
"""For each attribute, the values that are read, and words for the others that a shared report may show."""
_ONE_BEAM = "the RTDOSE is marked as a plan's total, and refers to one beam; check that the plan has no other"


def dose_headers(headers: list[DicomFile]) -> list[DicomFile]:
    """Those of the doses, each read up to its pixels."""
    doses = (file for file in headers if file.modality == "RTDOSE" or file.sop_class == uid.RTDoseStorage)
    return [read_header(file.path, with_frames=True) for file in doses]


def why_no_total(file: DicomFile, frame_uid: str | None) -> str:
    """What the object is, if it is no plan's total physical dose on the CT, whose frame of reference may be unknown."""
    if not file.pixel_length:
        if "DVHSequence" in file.header and "Rows" not in file.header:
            return "a DVH without a dose grid"
        raise unreadable(file.path, "it has no pixel data")  # It may be the total, cut short.
    if _is_elsewhere(file, frame_uid):
        return "in another frame of reference than the CT"
    for keyword, (read, others) in _TERMS.items():
        if (value := text(file.header, keyword).upper()) not in read:
            return others.get(value) or (f"of the {keyword} {quoted(value)}" if value else f"without a {keyword}")
    return ""


def summed_plans(file: DicomFile, frame_uid: str | None) -> frozenset[str]:
    """The UIDs of the plans whose dose it is, if that is a dose on this CT."""
    with parsing(file.path):
        plans = [] if _is_elsewhere(file, frame_uid) else file.header.get("ReferencedRTPlanSequence") or []
        return frozenset(text(plan, "ReferencedSOPInstanceUID") for plan in plans) - {""}


def read_rtdose(file: DicomFile) -> Dose:
    header, path = file.header, file.path
    if file.frame_count < 2:
        raise unsupported(path, "it holds one plane of dose", "export the 3D dose as one file")
    with parsing(path):
        scaling = numbers(header, "DoseGridScaling")
        if scaling.size != 1 or scaling[0] <= 0:
            raise unsupported(path, "it has no DoseGridScaling", "export it again as standard DICOM")
        if numbers(header, "RescaleIntercept").any() or (numbers(header, "RescaleSlope") != 1).any():
            raise unsupported(path, "it is rescaled as well as scaled", "export it again as standard DICOM")
        check_size((header.Columns, header.Rows, file.frame_count), path)
        steps, position = pixel_steps(header, header), position_lps(header)
        normal = np.cross(*steps.T) / np.linalg.norm(np.cross(*steps.T))
        heights_mm = _heights_mm(file, position, normal)
        frames = stored_frames(file)
    if not (np.diff(heights_mm) > 0).all():
        order = np.argsort(heights_mm)
        heights_mm, frames = heights_mm[order], frames[order]
    if np.diff(heights_mm).min() < 0.01:
        raise unreadable(path, "two of its planes lie at one place")
    spacing_mm = float(np.diff(heights_mm).mean())
    index_to_lps = translation(position + heights_mm[0] * normal)
    index_to_lps[:3, 2::-1] = np.column_stack([steps, normal * spacing_mm])
    check_geometry(grid := Grid(frames.shape, index_to_lps), path)
    places = (heights_mm - heights_mm[0]) / spacing_mm
    is_even = np.allclose(places, np.arange(len(places)), rtol=0, atol=1e-3)
    notes = (_ONE_BEAM,) if _count_beams(file) == 1 else ()
    return Dose(Volume(frames, grid), float(scaling[0]), None if is_even else places, notes).checked(path)


def _count_beams(file: DicomFile) -> int:
    """The standard lists beams only in a partial dose, but some planning systems list all of a plan's in its total."""
    with parsing(file.path):
        plans = file.header.get("ReferencedRTPlanSequence") or []
        groups = (group for plan in plans for group in plan.get("ReferencedFractionGroupSequence") or [])
        return sum(len(group.get("ReferencedBeamSequence") or []) for group in groups)


def _is_elsewhere(file: DicomFile, frame_uid: str | None) -> bool:
    return bool(frame_uid) and text(file.header, "FrameOfReferenceUID") != frame_uid


def _heights_mm(file: DicomFile, position: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Each plane's distance from the first, along the normal. The standard's other form gives the patient's z."""
    offsets = numbers(file.header, "GridFrameOffsetVector")
    if len(offsets) != file.frame_count:
        raise unreadable(file.path, f"it has {file.frame_count} planes and {len(offsets)} GridFrameOffsetVector values")
    if abs(offsets[0]) < 1e-3:
        return offsets - offsets[0]
    if abs(offsets[0] - position[2]) <= POSITION_TOLERANCE_MM and abs(normal[2]) > 1 - 1e-6:
        return (offsets - offsets[0]) * np.sign(normal[2])
    trait = "its GridFrameOffsetVector starts neither at 0 nor at the z of an axial first plane"
    raise unsupported(file.path, trait, "export it again as standard DICOM")
