"""Doses that are known everywhere, as images and as RT Dose objects."""

import numpy as np
import SimpleITK as sitk
from pydicom.uid import RTDoseStorage, RTPlanStorage, generate_uid

from ParotidSegLib.volume import Grid, Volume

from .dicom import dataset, decimals, save
from .volumes import like

AXIAL = np.eye(3)
HEAD_GRID = {"centre": (0, 0, 0), "size": (41, 33), "spacing_mm": (6, 7), "heights_mm": range(-80, 61, 7)}
"""For `write_rtdose`, to cover a synthetic head."""


def ramp_gy(points, centre=(0, -5, 125)):
    """Different along each axis, so that any flip, swap or shift shows. Interpolation keeps it exact."""
    return np.clip(32 + (points - centre) @ [0.31, -0.17, 0.43], 0.5, 80)


def head_gy(points):
    """A ramp over a synthetic head, with over 30 Gy in all the left gland and under 30 Gy in the right."""
    return 31 + points @ [0.19, 0.02, -0.04]


def dose_image(ct, gy_at=ramp_gy):
    grid = Grid.of_image(ct)
    return like(gy_at(grid.points()).reshape(grid.shape).astype(np.float32), ct)


def exact_mean_gy(mask, gy_at=ramp_gy):
    volume = Volume.of_image(mask) if isinstance(mask, sitk.Image) else mask
    return float(gy_at(volume.grid.points(volume.array)).mean())


def write_rtdose(
    path,
    slice_,
    gy_at=ramp_gy,
    *,
    centre=(0, -5, 125),
    axes=AXIAL,
    heights_mm=None,
    size=(33, 25),
    spacing_mm=(2.5, 3.0),
    absolute=False,
    bits=32,
    plans=("1.2.3",),
    preamble=True,
    **tags,
):
    """Write a dose on the CT that `slice_` is of, and return its dataset.

    The columns of `axes` are the row's direction, the column's and the normal. `heights_mm` are along the normal from
    `centre`, in the file's order. `size` and `spacing_mm` are for columns and then rows. A tag of None is left out.
    """
    heights_mm = np.arange(-40, 41, 4.0) if heights_mm is None else np.asarray(heights_mm, float)
    x, y = ((np.arange(count) - (count - 1) / 2) * step for count, step in zip(size, spacing_mm, strict=True))
    points = np.stack(np.meshgrid(heights_mm, y, x, indexing="ij")[::-1], axis=-1) @ np.transpose(axes) + centre
    gy = gy_at(points.reshape(-1, 3))
    scaling = float(f"{gy.max() / (2**bits - 1) * 1.001:.6e}")
    elements = {
        "SOPClassUID": RTDoseStorage,
        "SOPInstanceUID": generate_uid(),
        "Modality": "RTDOSE",
        **{key: slice_.get(key) for key in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID")},
        "SpecificCharacterSet": "ISO_IR 100",
        "SeriesInstanceUID": generate_uid(),
        "ImagePositionPatient": decimals(points[0, 0, 0]),
        "ImageOrientationPatient": decimals(np.transpose(axes)[:2]),
        "PixelSpacing": decimals(spacing_mm[::-1]),
        "GridFrameOffsetVector": decimals(points[:, 0, 0, 2] if absolute else heights_mm - heights_mm[0]),
        "NumberOfFrames": len(heights_mm),
        "Columns": size[0],
        "Rows": size[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
        "DoseUnits": "GY",
        "DoseType": "PHYSICAL",
        "DoseSummationType": "MULTI_PLAN" if len(plans) > 1 else "PLAN",
        "DoseGridScaling": f"{scaling:.6e}",
        "ReferencedRTPlanSequence": [
            dataset(ReferencedSOPClassUID=RTPlanStorage, ReferencedSOPInstanceUID=plan) for plan in plans
        ],
    } | tags
    item = dataset(**{key: value for key, value in elements.items() if value is not None})
    if "Rows" in item:
        item.add_new("PixelData", "OW", np.rint(gy / scaling).astype(f"<u{bits // 8}").tobytes())
    save(item, path, preamble=preamble)
    return item
