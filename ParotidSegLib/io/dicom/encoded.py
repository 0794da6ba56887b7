"""Editing a DICOM file as bytes, so that whatever is not edited stays exactly as another program wrote it.

Saving a parsed dataset would not do: pydicom encodes again each value that was looked at, and all of a private
sequence of unknown type. Text that does not fit the declared character set would not survive that.
"""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filereader import data_element_generator, read_dataset, read_preamble, read_sequence_item
from pydicom.filewriter import write_data_element, write_file_meta_info
from pydicom.tag import ItemDelimiterTag, ItemTag, SequenceDelimiterTag, Tag

from .file import UNDEFINED_LENGTH, text

_HEAD_BYTES = 8
"""A tag and a length, with which an item and an element of implicit VR start."""


@dataclass(frozen=True)
class Syntax:
    implicit: bool
    little_endian: bool

    @property
    def uid(self) -> uid.UID:
        explicit = uid.ExplicitVRLittleEndian if self.little_endian else uid.ExplicitVRBigEndian
        return uid.ImplicitVRLittleEndian if self.implicit else explicit

    def buffer(self) -> DicomBytesIO:
        buffer = DicomBytesIO()
        buffer.is_implicit_VR, buffer.is_little_endian = self.implicit, self.little_endian
        return buffer

    def head(self, tag: int, length: int, vr: bytes = b"") -> bytes:
        order = "<" if self.little_endian else ">"
        return struct.pack(f"{order}HH", *divmod(tag, 0x10000)) + vr + struct.pack(f"{order}L", length)


class Encoded:
    """A dataset or an item. It is split into elements, and they into items, only on the way to an edit."""

    def __init__(self, content: bytes, syntax: Syntax, charset: str | list[str], *, delimited: bool = False) -> None:
        self._content, self.syntax, self._charset, self._delimited = content, syntax, charset, delimited
        self._sequences: dict[int, _Sequence] = {}
        self._is_edited = False

    @classmethod
    def of_file(cls, content: bytes, charset: str | list[str]) -> "Encoded":
        """The syntax is that which the elements have, as pydicom finds it: the file's header may lack it, or lie."""
        parsed = dcmread(BytesIO(content), force=True, specific_tags=["SOPInstanceUID"])
        telling = parsed.get_item("SOPInstanceUID")
        assert isinstance(telling, RawDataElement)
        file = BytesIO(content)
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        body = file.read()
        if text(meta, "TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            body = zlib.decompress(body, -zlib.MAX_WBITS)
        return cls(body, Syntax(telling.is_implicit_VR, telling.is_little_endian), charset)

    def update(self, elements: Dataset) -> None:
        charset = elements.get("SpecificCharacterSet", self._charset)
        for element in elements:
            write_data_element(buffer := self.syntax.buffer(), element, charset)
            self._edit(element.tag)[element.tag] = buffer.getvalue()

    def remove(self, *keywords: str) -> None:
        for tag in self._elements.keys() & set(map(Tag, keywords)):
            del self._edit(tag)[tag]

    def items(self, keyword: str) -> list["Encoded"]:
        """Those of a sequence, to edit."""
        return self._sequence(keyword).items

    def append(self, keyword: str, items: list[Dataset]) -> None:
        sequence = self._sequence(keyword)
        for elements in items:
            sequence.items.append(Encoded(b"", sequence.item_syntax, self._charset))
            sequence.items[-1].update(elements)

    def save(self, path: Path, sop_class: str, instance_uid: str) -> None:
        """With a standard file header, whether or not the original had one."""
        meta = FileMetaDataset()
        meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = uid.UID(sop_class), uid.UID(instance_uid)
        meta.TransferSyntaxUID, meta.ImplementationClassUID = self.syntax.uid, uid.PYDICOM_IMPLEMENTATION_UID
        write_file_meta_info(header := DicomBytesIO(), meta, enforce_standard=True)
        path.write_bytes(bytes(128) + b"DICM" + header.getvalue() + self._bytes())

    def as_item(self) -> bytes:
        return _wrapped(self._bytes(), self.syntax, ItemTag, ItemDelimiterTag if self._delimited else None)

    def _bytes(self) -> bytes:
        if not self._is_edited:
            return self._content
        elements = self._elements | {tag: sequence.encode(tag) for tag, sequence in self._sequences.items()}
        return b"".join(content for _, content in sorted(elements.items()))

    @cached_property
    def _elements(self) -> dict[int, bytes]:
        file, elements, start = BytesIO(self._content), {}, 0
        for element in data_element_generator(file, self.syntax.implicit, self.syntax.little_endian):
            if element.tag in elements:
                raise ValueError("an element is there twice")
            if element.tag:  # Some pad the file with zeros.
                elements[int(element.tag)] = self._content[start : file.tell()]
            start = file.tell()
        if any(self._content[start:]):
            raise ValueError("the last element is cut short")
        return elements

    def _edit(self, tag: int) -> dict[int, bytes]:
        """The length of the element's group, which is retired, would no longer be true."""
        self._is_edited = True
        self._elements.pop(tag & 0xFFFF0000, None)
        return self._elements

    def _sequence(self, keyword: str) -> "_Sequence":
        tag = int(Tag(keyword))
        if tag not in self._sequences:
            empty = self.syntax.head(tag, 0, b"" if self.syntax.implicit else b"SQ\0\0")
            self._sequences[tag] = _Sequence(self._edit(tag).get(tag, empty), self.syntax, self._charset)
        return self._sequences[tag]


class _Sequence:
    def __init__(self, element: bytes, syntax: Syntax, charset: str | list[str]) -> None:
        self._syntax, self._vr = syntax, b"" if syntax.implicit else element[4:8]
        # An archive that does not know a sequence gives it the type UN, and leaves its items in implicit VR.
        self.item_syntax = inner = Syntax(True, True) if self._vr.startswith(b"UN") else syntax
        start = _HEAD_BYTES + len(self._vr)
        self._delimited, self.items = _is_undefined(element[:start]), []
        file = BytesIO(element)
        file.seek(start)
        while start < len(element):
            if read_sequence_item(file, inner.implicit, inner.little_endian, "latin_1") is None:
                break
            delimited = _is_undefined(element[start : start + _HEAD_BYTES])
            content = element[start + _HEAD_BYTES : file.tell() - _HEAD_BYTES * delimited]
            self.items.append(Encoded(content, inner, charset, delimited=delimited))
            start = file.tell()

    def encode(self, tag: int) -> bytes:
        content = b"".join(item.as_item() for item in self.items)
        return _wrapped(content, self._syntax, tag, SequenceDelimiterTag if self._delimited else None, self._vr)


def _is_undefined(head: bytes) -> bool:
    return int.from_bytes(head[-4:]) == UNDEFINED_LENGTH


def _wrapped(content: bytes, syntax: Syntax, tag: int, delimiter: int | None, vr: bytes = b"") -> bytes:
    if delimiter is None:
        return syntax.head(tag, len(content), vr) + content
    return syntax.head(tag, UNDEFINED_LENGTH, vr) + content + syntax.head(delimiter, 0)
