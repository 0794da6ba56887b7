"""The frames of an enhanced or legacy-converted CT, each presented as a slice with a header of its own."""

from dataclasses import replace

from pydicom import Dataset
from pydicom.tag import Tag

from ..listing import unreadable, unsupported
from .file import DicomFile, parsing, read_header

_SHARED, _PER_FRAME = Tag("SharedFunctionalGroupsSequence"), Tag("PerFrameFunctionalGroupsSequence")
_FRAME_TYPE = Tag("FrameType")
_INSTANCE_NUMBER = Tag("InstanceNumber")


def slices_of(file: DicomFile) -> list[DicomFile]:
    """The file itself, unless it is a multi-frame image."""
    if not file.is_multi_frame:
        return [file]
    file = read_header(file.path, with_frames=True)
    with parsing(file.path):
        header = file.header
        if _PER_FRAME not in header:
            raise unsupported(file.path, "it has frames without positions", "export it with one file a slice")
        if len(header[_PER_FRAME].value) != file.frame_count:
            raise unreadable(file.path)
        common = {tag: header.get_item(tag) for tag in header.keys() - {_SHARED, _PER_FRAME, _INSTANCE_NUMBER}}
        for groups in header[_SHARED].value if _SHARED in header else ():
            common |= _elements(groups)
        frames = []
        for number, groups in enumerate(header[_PER_FRAME].value, 1):
            flat = Dataset(common | _elements(groups))
            if _FRAME_TYPE in flat:
                flat.ImageType = flat.FrameType
            frames.append(replace(file, header=flat, frame=number))
    return frames


def _elements(groups: Dataset) -> dict:
    """What the standard functional groups say. A vendor's own may repeat the same tags with other meanings."""
    items = [group.value[0] for group in groups if group.VR == "SQ" and group.value and not group.is_private]
    return {element.tag: element for item in items for element in item.values()}
