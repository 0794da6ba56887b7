"""Writing DICOM CT series, structure sets and segmentations."""

import io

import numpy as np
import pydicom
import SimpleITK as sitk
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import (
    CTImageStorage,
    DeflatedExplicitVRLittleEndian,
    EnhancedCTImageStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    RLELossless,
    RTStructureSetStorage,
    generate_uid,
)

PATIENT_NAME = "Müller^Zoë"
ORIENTATIONS = {"HFS": "LPS", "FFS": "RPI", "HFP": "RAS", "FFP": "LAI"}


def dataset(**elements):
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item


def decimals(values):
    return [f"{value:.6f}" for value in np.ravel(values)]


def save(item, path, *, preamble=True):
    """Write implicit VR, with the file header or as the bare dataset that some planning systems export."""
    item.file_meta, item.preamble = FileMetaDataset(), None
    if preamble:
        item.preamble = bytes(128)
        item.file_meta.FileMetaInformationGroupLength = 0
        item.file_meta.FileMetaInformationVersion = b"\0\1"
        item.file_meta.MediaStorageSOPClassUID = item.SOPClassUID
        item.file_meta.MediaStorageSOPInstanceUID = item.SOPInstanceUID
        item.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
        item.file_meta.ImplementationClassUID = pydicom.uid.PYDICOM_IMPLEMENTATION_UID
    path.parent.mkdir(parents=True, exist_ok=True)
    if pydicom.__version__.startswith("2."):
        item.is_little_endian = item.is_implicit_VR = True
        item.save_as(path)
    else:
        item.save_as(path, implicit_vr=True, little_endian=True)
    item.filename = path
    return path


def write_series(
    image,
    folder,
    *,
    slices=None,
    shear=0.0,
    tilt_degrees=0.0,
    position="HFS",
    preamble=True,
    name="CT{:04}.dcm",
    **tags,
):
    """Write an image in HU with one file a slice, and return the datasets, each with its `filename`.

    The anatomy stays where it is in the patient, whatever the options:
    `slices` keeps only those indices, which gives uneven gaps;
    `shear` moves each slice's origin along its columns, by that many millimetres a millimetre from the middle slice;
    `tilt_degrees` tilts the slices about their rows, as a tilted gantry does;
    `position` is HFS, FFS, HFP or FFP, or None to keep the image's own axes;
    `tags` are set in every slice.
    """
    if position:
        image = sitk.DICOMOrient(image, ORIENTATIONS[position])
    columns, rows, depth = image.GetSize()
    spacing, axes = image.GetSpacing(), np.reshape(image.GetDirection(), (3, 3))
    tilt = np.radians(tilt_degrees)
    down = np.cos(tilt) * axes[:, 1] + np.sin(tilt) * axes[:, 2]
    shared = {
        "SpecificCharacterSet": "ISO_IR 100",
        "SOPClassUID": CTImageStorage,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "Modality": "CT",
        "PatientName": PATIENT_NAME,
        "PatientID": f"ID-{generate_uid()[-9:]}",
        "PatientPosition": position or "HFS",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "SeriesNumber": 2,
        "ImageOrientationPatient": decimals([axes[:, 0], down]),
        "PixelSpacing": decimals(spacing[1::-1]),
        "SliceThickness": decimals(spacing[2])[0],
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
    } | tags
    written = []
    for index in range(depth) if slices is None else slices:
        origin = np.array(image.TransformIndexToPhysicalPoint((0, 0, int(index))))
        hu = sitk.GetArrayViewFromImage(image)[index]
        if shear or tilt:
            origin += (axes[:, 1] - down) * spacing[1] * (rows - 1) / 2 + down * shear * (index - depth // 2) * spacing[
                2
            ]
            direction = np.column_stack([axes[:, 0], down, np.cross(axes[:, 0], down)]).ravel().tolist()
            plane = sitk.Resample(
                image, (columns, rows, 1), sitk.Transform(), sitk.sitkLinear, origin, spacing, direction, -1000
            )
            hu = sitk.GetArrayFromImage(plane)[0]
        stored = np.rint((hu.astype(float) - shared["RescaleIntercept"]) / shared["RescaleSlope"])
        item = dataset(**shared, SOPInstanceUID=generate_uid(), InstanceNumber=len(written) + 1)
        item.ImagePositionPatient = decimals(origin)
        item.add_new("PixelData", "OW", stored.astype("<i2" if shared["PixelRepresentation"] else "<u2").tobytes())
        save(item, folder / name.format(len(written)), preamble=preamble)
        written.append(item)
    return written


def compress(path, syntax):
    """Rewrite a file in another transfer syntax. Any but RLE and deflate gets JPEG 2000 data."""
    item = pydicom.dcmread(path)
    item.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    item.is_implicit_VR = False
    if syntax == RLELossless:
        item.compress(syntax, encoding_plugin="pydicom")
    elif syntax != DeflatedExplicitVRLittleEndian:
        frames = item.pixel_array.reshape(-1, item.Rows, item.Columns)
        streams = [io.BytesIO() for _ in frames]
        for frame, stream in zip(frames, streams, strict=True):
            Image.fromarray(frame).save(stream, "JPEG2000", no_jp2=True)
        item.add_new("PixelData", "OB", encapsulate([stream.getvalue() for stream in streams]))
        item["PixelData"].is_undefined_length = True
    item.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(path, item)


def save_big_endian(item, path):
    """Write a slice as old consoles did: explicit VR, big endian, with no preamble or file meta."""
    bare = Dataset({element.tag: element for element in item if element.keyword != "PixelData"})
    bare.add_new("PixelData", "OW", np.frombuffer(item.PixelData, "<u2").byteswap().tobytes())
    with path.open("wb") as file:
        stream = pydicom.filebase.DicomFileLike(file)
        stream.is_little_endian = stream.is_implicit_VR = False
        pydicom.filewriter.write_dataset(stream, bare)


FUNCTIONAL_GROUPS = {
    "PlanePositionSequence": ["ImagePositionPatient"],
    "PlaneOrientationSequence": ["ImageOrientationPatient"],
    "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    "PixelValueTransformationSequence": ["RescaleIntercept", "RescaleSlope"],
    "FrameContentSequence": ["StackID"],
    "CTImageFrameTypeSequence": ["FrameType"],
}


def merge_frames(slices, path, *, share=True, sop_class=EnhancedCTImageStorage):
    """Replace the files of these slices by one multi-frame file. With `share`, what all have alike is stated once."""
    moved = {"PixelData", *(keyword for keywords in FUNCTIONAL_GROUPS.values() for keyword in keywords)}
    whole = dataset(**{element.keyword: element.value for element in slices[0] if element.keyword not in moved})
    whole.SOPClassUID, whole.NumberOfFrames = sop_class, len(slices)
    whole.SharedFunctionalGroupsSequence = [Dataset()]
    whole.PerFrameFunctionalGroupsSequence = [Dataset() for _ in slices]
    for group, keywords in FUNCTIONAL_GROUPS.items():
        items = [dataset(**{key: one.get(key) for key in keywords if key in one}) for one in slices]
        alike = share and all(item == items[0] for item in items)
        holders = whole.SharedFunctionalGroupsSequence if alike else whole.PerFrameFunctionalGroupsSequence
        for holder, item in zip(holders, items, strict=False):
            setattr(holder, group, [item])
    whole.add_new("PixelData", "OW", b"".join(one.PixelData for one in slices))
    for one in slices:
        one.filename.unlink()
    save(whole, path)
    return whole


def outlines(mask):
    """The contours of a mask, slice by slice, as arrays of LPS points."""
    from skimage.measure import find_contours

    return [
        np.array([mask.TransformContinuousIndexToPhysicalPoint((x - 1, y - 1, z)) for y, x in contour[:-1].tolist()])
        for z, plane in enumerate(sitk.GetArrayViewFromImage(mask))
        if plane.any()
        for contour in find_contours(np.pad(plane, 1), 0.5)
    ]


def structure_set(series, rois, *, kind="CLOSED_PLANAR"):
    """An RTSTRUCT on the datasets of a series. `rois` maps each name to its contours, or to None for no entry."""
    first = series[0]
    study = dataset(RTReferencedSeriesSequence=[dataset(SeriesInstanceUID=first.SeriesInstanceUID)])
    numbered = [(3 * index + 5, name, contours) for index, (name, contours) in enumerate(rois.items())]

    def contour(points):
        geometric_type = kind if len(points) > 1 else "POINT"
        return dataset(
            ContourGeometricType=geometric_type, NumberOfContourPoints=len(points), ContourData=decimals(points)
        )

    return dataset(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=generate_uid(),
        Modality="RTSTRUCT",
        PatientID=first.PatientID,
        StudyInstanceUID=first.StudyInstanceUID,
        SeriesInstanceUID=generate_uid(),
        ReferencedFrameOfReferenceSequence=[
            dataset(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study])
        ],
        StructureSetROISequence=[
            dataset(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=first.FrameOfReferenceUID)
            for number, name, _ in numbered
        ],
        ROIContourSequence=[
            dataset(ReferencedROINumber=number, ContourSequence=[contour(points) for points in contours])
            for number, _, contours in reversed(numbered)
            if contours is not None
        ],
    )


def write_segmentation(series, masks, path, *, kind="BINARY"):
    """A DICOM SEG, made by highdicom, from masks by name that have the series' own grid and slice order."""
    import highdicom
    from highdicom.sr import CodedConcept

    for item in series:
        for keyword in ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"):
            setattr(item, keyword, item.get(keyword, ""))
    tissue = CodedConcept("85756007", "SCT", "Tissue")
    highdicom.seg.Segmentation(
        series,
        np.stack([sitk.GetArrayFromImage(mask) for mask in masks.values()], axis=-1),
        kind,
        [highdicom.seg.SegmentDescription(n, name, tissue, tissue, "MANUAL") for n, name in enumerate(masks, 1)],
        generate_uid(),
        1,
        generate_uid(),
        1,
        "Test",
        "Test",
        "1",
        "1",
    ).save_as(path)
