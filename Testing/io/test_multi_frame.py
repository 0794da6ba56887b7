import numpy as np
import pytest
from pydicom import uid

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.dicom import pixels
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.dicom import compress, merge_frames, save, write_series
from Testing.synthetic.volumes import phantom
from Testing.synthetic.windows import Windows

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SHUFFLED = np.random.default_rng(0).permutation(20)


@pytest.mark.parametrize("sop_class", [uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage])
@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize("order", [SHUFFLED, [*range(0, 20, 2), *range(1, 20, 2)]], ids=["shuffled", "odd last"])
def test_frames_in_any_order_give_the_plain_scan(ct, tmp_path, sop_class, share, order, assert_same):
    merge_frames(write_series(ct, tmp_path, slices=order), tmp_path / "ct", share=share, sop_class=sop_class)
    assert_same(read_scan(tmp_path), ct)
    assert_same(scan := read_scan(tmp_path / "ct"), ct)
    assert [order[file.frame - 1] for file in scan.series.slices] == list(range(20))
    assert scan.files == (tmp_path / "ct",)


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.JPEG2000Lossless, uid.DeflatedExplicitVRLittleEndian])
def test_each_frame_has_its_own_rescaling_in_any_syntax(ct, tmp_path, syntax, assert_same):
    slices = write_series(ct, tmp_path, slices=range(3), PixelRepresentation=0)
    rescaled = {"PixelRepresentation": 0, "RescaleIntercept": -2000, "RescaleSlope": 0.5}
    slices += write_series(ct, tmp_path, slices=range(3, 6), name="B{}", **rescaled)
    path = merge_frames(slices, tmp_path / "ct.dcm").filename
    if syntax:
        compress(path, syntax)
    assert_same(read_scan(path), ct[:, :, :6])
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(ParotidSegError, match="truncated"):
        read_scan(path)


def test_stacks_and_files_that_abut_are_one_scan_and_a_scout_frame_is_passed_over(ct, tmp_path, assert_same):
    series = {"SeriesInstanceUID": "1.2", "FrameOfReferenceUID": "1.3", "PatientID": "P"}
    slices = write_series(ct, tmp_path, slices=range(7), StackID="1", **series)
    slices += write_series(ct, tmp_path, slices=range(7, 12), name="B{}", StackID="2", **series)
    slices += write_series(
        phantom(1)[0], tmp_path, slices=range(3), name="C{}", FrameType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    merge_frames(slices, tmp_path / "first.dcm")
    merge_frames(write_series(ct, tmp_path, slices=range(12, 20), StackID="2", **series), tmp_path / "second.dcm")
    assert_same(read_scan(tmp_path), ct)


@pytest.mark.parametrize("second", [range(1, 20, 2), range(0, 20, 2)], ids=["between", "at the same positions"])
def test_stacks_that_overlap_are_refused(ct, tmp_path, second):
    slices = write_series(ct, tmp_path, slices=range(0, 20, 2), StackID="1")
    slices += write_series(phantom(1)[0], tmp_path, slices=second, name="B{}", StackID="2")
    with pytest.raises(ParotidSegError, match="several phases or passes"):
        read_scan(merge_frames(slices, tmp_path / "ct.dcm").filename)


def test_frames_without_positions_are_named(ct, tmp_path):
    whole = merge_frames(write_series(ct, tmp_path), tmp_path / "ct.dcm")
    del whole.PerFrameFunctionalGroupsSequence
    with pytest.raises(ParotidSegError, match="frames without positions"):
        read_scan(save(whole, whole.filename))


def test_a_virus_scanner_on_a_decoded_frame_is_waited_for(ct, tmp_path, monkeypatch, assert_same):
    path = merge_frames(write_series(ct, tmp_path, slices=range(6)), tmp_path / "ct.dcm").filename
    compress(path, uid.RLELossless)
    windows, frames, decode = Windows(monkeypatch), [], pixels._decode

    def scanned(frame, file):
        frames.append(frame)
        windows.hold(frame, refusals=4)
        return decode(frame, file)

    monkeypatch.setattr(pixels, "_decode", scanned)
    assert_same(read_scan(path), ct[:, :, :6])
    assert frames and not any(frame.parent.exists() for frame in frames)
