"""A clinic's structure set, with what makes real ones hard to copy, in each encoding."""

import struct
import zlib

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset, write_file_meta_info

from .dicom import dataset, decimals, save, structure_set

SYNTAXES = {
    "implicit": uid.ImplicitVRLittleEndian,
    "explicit": uid.ExplicitVRLittleEndian,
    "big endian": uid.ExplicitVRBigEndian,
    "deflated": uid.DeflatedExplicitVRLittleEndian,
}
ODD_NAME = "Rückenmark  ".encode("latin-1")
"""It is not the UTF-8 that the set declares, and has more padding than it needs."""


def ring(centre_lps, points=4, radius_mm=6):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return centre_lps + radius_mm * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def clinical_set(series, rois=None, *, points=4):
    """An approved set with a target, a cord and private tags, and any further `rois`."""
    centre = np.array(series[len(series) // 2].ImagePositionPatient, float) + np.array([30, 30, 0])
    drawn = structure_set(series, {"PTV": [ring(centre, points)], "Cord": [ring(centre)], **(rois or {})})
    drawn.StructureSetROISequence[1].add_new("ROIName", "LO", ODD_NAME)
    drawn.update(dataset(StructureSetLabel="Plan 1", Manufacturer="Acme", ApprovalStatus="APPROVED"))
    drawn.update(dataset(ReviewDate="20200101", ReviewTime="101010", ReviewerName="Doctor^A"))
    drawn.RTROIObservationsSequence = [dataset(ObservationNumber=40, ReferencedROINumber=5)]
    for holder in (drawn, drawn.ROIContourSequence[0]):
        block = holder.private_block(0x3263, "Acme RT", create=True)
        block.add_new(1, "OB", b"\0\1\xff\xfe")
        block.add_new(2, "SQ", [dataset(ContourData=decimals([1, 2, 3]))])
    return drawn


def write_set(series, path, rois=None):
    return save(clinical_set(series, rois), path)


def encode(drawn, syntax, *, delimited=False):
    """The bytes of a dataset, with stated lengths or with delimiters."""
    for sequence in (element for element in drawn.iterall() if element.VR == "SQ"):
        sequence.is_undefined_length = delimited
        for item in sequence.value:
            item.is_undefined_length_sequence_item = delimited
    stream = DicomBytesIO()
    stream.is_implicit_VR, stream.is_little_endian = syntax.is_implicit_VR, syntax.is_little_endian
    write_dataset(stream, drawn)
    return stream.getvalue()


def as_file(body, syntax):
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = uid.RTStructureSetStorage, "1.2.3"
    meta.TransferSyntaxUID = syntax
    write_file_meta_info(stream := DicomBytesIO(), meta)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        body = zlib.compress(body, wbits=-zlib.MAX_WBITS)
    return bytes(128) + b"DICM" + stream.getvalue() + body


def unknown_sequence(tag, items):
    """A sequence as an archive that does not know it stores it in explicit VR: of type UN, its items in implicit VR."""
    element = pydicom.Dataset()
    element.add_new(tag, "SQ", items)
    content = encode(element, uid.ImplicitVRLittleEndian, delimited=True)
    return struct.pack("<HH", *divmod(tag, 0x10000)) + b"UN\0\0" + content[4:]
