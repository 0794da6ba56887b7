"""`--add-to`, by the manual's examples."""

import json
import re
import shlex
from pathlib import Path

import pydicom
import pytest
import SimpleITK as sitk

from ParotidSegLib import Side, read_scan, segment, write_labels
from Testing.synthetic.dicom import outlines, write_series
from Testing.synthetic.heads import head
from Testing.synthetic.structure_sets import write_set
from Testing.synthetic.volumes import phantom

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "results.md").read_text("utf-8")


@pytest.fixture
def original(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, masks = head(3)
    left = outlines(sitk.BinaryErode(masks[Side.LEFT]))
    return write_set(write_series(image, Path("patient/CT")), Path("patient/RS.dcm"), {"PAROTID_LT": left})


def rois(path):
    return pydicom.dcmread(path).StructureSetROISequence[2:]


def test_the_examples_add_the_glands_with_their_model_and_reasons(original, command, builtin, monkeypatch):
    monkeypatch.setattr("ParotidSegLib.review._ASYMMETRY", 1)  # Any two glands then differ much in size.
    before, scan = original.read_bytes(), read_scan("patient/CT")
    write_labels(Path("edited.seg.nrrd"), (result := segment(scan, builtin)).labels, scan)
    exec(re.search("```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    write_series(phantom()[0], Path("patient/CT/another series"))
    for line in re.findall("^parotidseg (.*)", PAGE, re.MULTILINE):
        code, out, _ = command(*shlex.split(line), "--events")
        *events, last = map(json.loads, out.splitlines())
        assert (code, last["result"]["names"]) == (0, {"left": "Parotid_L^PSeg", "right": "Parotid_R"})
        assert any("the added gland is Parotid_L^PSeg" in event.get("note", "") for event in events)
    assert original.read_bytes() == before
    for path in ("patient/RS-parotids.dcm", "patient/RS-edited.dcm", "RS-joined.dcm"):
        assert [roi.ROIName for roi in rois(path)] == ["PAROTID_LT", "Parotid_L^PSeg", "Parotid_R"]
    for path in ("patient/RS-parotids.dcm", "patient/RS-edited.dcm", "RS-joined.dcm", "RS.dcm"):
        for roi, gland in zip(pydicom.dcmread(path).StructureSetROISequence[-2:], result.glands.values(), strict=True):
            assert builtin.identity[:12] in roi.ROIGenerationDescription
            assert gland.reasons
            assert all(reason in roi.ROIDescription for reason in gland.reasons)


def test_what_cannot_be_added_to_is_refused_before_any_work(original, command, monkeypatch):
    monkeypatch.setattr("ParotidSegLib.segmentation.segment", None)
    monkeypatch.setattr("ParotidSegLib.atlas.admission.admit", None)
    other = write_set(write_series(phantom()[0], Path("other")), Path("other.dcm"))
    before = original.read_bytes()
    for start in (("segment", "patient/CT"), ("export", "labels.nrrd", "--scan", "patient/CT")):
        for words, message in (
            (("-o", original, "--add-to", original, "--overwrite"), "never changed"),
            (("-o", "new.dcm", "--add-to", other), "belongs to series"),
            (("-o", "new.dcm", "--add-to", "patient"), "no file patient to add to"),
            (("-o", "new.nrrd", "--add-to", original), "gives an RTSTRUCT"),
            (("-o", "new.dcm", "--add-to", original, "--dicom-seg"), "gives an RTSTRUCT"),
        ):
            code, _, error = command(*start, *words)
            assert (bool(code), message in error) == (True, True), error
    assert original.read_bytes() == before
    assert not list(Path().glob("new*"))
