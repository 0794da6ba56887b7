"""Labels with ParotidSeg's mark, made without running a model."""

from ParotidSegLib.io.digests import contour_digest, scan_digest
from ParotidSegLib.io.provenance import GlandMark, Mark, Origin
from ParotidSegLib.sides import Side
from ParotidSegLib.volume import Volume

from .volumes import like, voxels

MODEL = "0123456789ab"


def as_result(labels, scan, reasons=""):
    """The labels, marked as `segment` marks its own."""
    volume, result = Volume.of_image(labels), like(voxels(labels), labels)
    digests = {side: contour_digest(volume.holding(volume.array == side), volume.grid) for side in Side}
    glands = {side: GlandMark(Origin.AUTOMATIC, digest, reasons=reasons) for side, digest in digests.items()}
    for key, text in Mark(MODEL, scan_digest(scan), glands).fields.items():
        result.SetMetaData(key, text)
    return result


def edited(labels):
    """With one voxel less of the left gland."""
    array = voxels(labels)
    array[5, 17, 33] = 0
    return with_metadata(like(array, labels), labels)


def with_metadata(image, source):
    for key in source.GetMetaDataKeys():
        image.SetMetaData(key, source.GetMetaData(key))
    return image
