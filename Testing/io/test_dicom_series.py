import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom.uid import MPEG2MPML, DeflatedExplicitVRLittleEndian, JPEG2000Lossless, RLELossless

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.dicom import ORIENTATIONS, compress, save, save_big_endian, write_series
from Testing.synthetic.volumes import like, on_grid, phantom, voxels


@pytest.mark.parametrize("position", ORIENTATIONS)
def test_every_patient_position_keeps_its_grid(ct, tmp_path, position, assert_same):
    write_series(ct, tmp_path, position=position)
    assert_same(read_scan(tmp_path), sitk.DICOMOrient(ct, ORIENTATIONS[position]))


def test_bare_shuffled_nested_and_repeated_slices(ct, tmp_path, assert_same):
    order = [*np.random.default_rng(0).permutation(20), 3, 4, 5]
    series = write_series(ct, tmp_path / "Zoë 患者" / "a", slices=order, preamble=False, name="1.2.{}")
    (tmp_path / "._CT1.dcm").write_bytes(b"litter")
    (tmp_path / "notes").write_text("not DICOM")
    assert_same(read_scan(tmp_path), ct)
    assert_same(scan := read_scan(series[7].filename), ct)
    assert set(scan.files) == {item.filename for item in series}


@pytest.mark.parametrize(
    "tags",
    [
        {"RescaleSlope": 0.5},
        {"PixelRepresentation": 0, "BitsStored": 12, "HighBit": 11},
        {"RescaleIntercept": 0, "BitsStored": 12, "HighBit": 11},
        {"RescaleIntercept": -32768, "PixelRepresentation": 0},
    ],
)
def test_stored_values_become_hu(ct, tmp_path, tags, assert_same):
    write_series(ct, tmp_path, **tags)
    assert_same(read_scan(tmp_path), ct)


def test_declared_padding_is_air_and_16_bit_metal_is_clipped(ct, tmp_path):
    hu = voxels(ct).astype(np.int32)
    hu[:, 5, 5], hu[:, 18, 22] = 4000, 60000
    for item in write_series(like(hu, ct), tmp_path, PixelRepresentation=0):
        item.add_new("PixelPaddingValue", "US", 5024)
        save(item, item.filename)
    image = read_scan(tmp_path).image
    assert (image[5, 5, 3], image[22, 18, 3]) == (-1024, 3071)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("syntax", [RLELossless, JPEG2000Lossless, DeflatedExplicitVRLittleEndian])
def test_compressed_slices_are_read_and_their_truncation_noticed(ct, tmp_path, syntax, assert_same):
    series = write_series(ct[:, :, 8:12], tmp_path, PixelRepresentation=0)
    for item in series:
        compress(item.filename, syntax)
    assert_same(read_scan(tmp_path), ct[:, :, 8:12])
    series[2].filename.write_bytes(series[2].filename.read_bytes()[:-200])
    with pytest.raises(ParotidSegError, match=r"CT0002\.dcm.*truncated"):
        read_scan(tmp_path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_missing_codec_is_named(ct, tmp_path):
    compress(write_series(ct, tmp_path, PixelRepresentation=0)[0].filename, MPEG2MPML)
    with pytest.raises(ParotidSegError, match=r"dcm: there is no codec for MPEG2"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"slices": [0, 2, 4, 6, 7, 8, 9, 10, 11, 13, 16, 19]},
        {"slices": [index for index in range(20) if index != 9]},
        {"shear": 0.3},
        {"tilt_degrees": 15},
        {"tilt_degrees": -10, "slices": [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 17, 19], "position": "FFS"},
    ],
)
def test_each_slice_lies_at_its_own_position(ct, tmp_path, options):
    z, y, x = np.indices(voxels(ct).shape)
    ramp = like((-1000 + 40 * z + 20 * y + 5 * x).astype(np.int16), ct)
    write_series(ramp, tmp_path, **options)
    scan = read_scan(tmp_path)
    axes = np.reshape(scan.image.GetDirection(), (3, 3))
    assert axes.T @ axes == pytest.approx(np.eye(3), abs=1e-5)
    error = voxels(on_grid(scan.image, ct, sitk.sitkLinear)) - voxels(ramp)
    assert np.abs(error[5:-5, 8:-8, 2:-2]).max() <= 3
    assert scan.gaps == ()


def test_a_wide_gap_is_reported_where_it_is(ct, tmp_path):
    write_series(ct, tmp_path, slices=[*range(6), *range(12, 20)], position="FFS")
    (gap,) = read_scan(tmp_path).gaps

    def crosses(*slices):
        return gap.crosses(np.array([ct.TransformIndexToPhysicalPoint((3, 4, z)) for z in slices]))

    assert gap.width_mm == pytest.approx(17.5)
    assert [crosses(10), crosses(2, 18), crosses(0, 7), crosses(0, 6), crosses(15, 19)] == [True] * 3 + [False] * 2


@pytest.mark.parametrize("tags", [{}, {"PixelRepresentation": 0, "BitsStored": 12, "HighBit": 11}])
def test_big_endian_without_file_meta(ct, tmp_path, tags, assert_same):
    ct[5, 5, 3] = 2500
    for item in write_series(ct, tmp_path, name="I{}", **tags):
        item.add_new("PixelPaddingValue", "US" if tags else "SS", 2500 + 1024)
        save_big_endian(item, item.filename)
    ct[5, 5, 3] = -1024
    assert_same(read_scan(tmp_path), ct)


@pytest.mark.parametrize(
    ("keyword", "value", "trait"),
    [
        ("ImageOrientationPatient", b"", "left and right"),
        ("ImageOrientationPatient", rb"0\0\0\0\0\0 ", "left and right"),
        ("ImagePositionPatient", b"", "no ImagePositionPatient"),
        ("PixelSpacing", b"", "no PixelSpacing"),
        ("PixelSpacing", rb"2,0\1,5 ", "decimal commas"),
        ("RescaleIntercept", b"-1024,00", "decimal commas"),
    ],
)
def test_a_trait_of_an_intact_series_is_named(ct, tmp_path, keyword, value, trait):
    for item in write_series(ct, tmp_path, slices=range(3)):
        item.add_new(keyword, "OB", value)
        save(item, item.filename)
    with pytest.raises(ParotidSegError, match=trait) as refusal:
        read_scan(tmp_path)
    assert "corrupt" not in str(refusal.value)


@pytest.mark.parametrize(("spacing", "fault"), [((1.5, 2, 2.5), "several phases"), ((1, 1, 2.5), "pixel size")])
def test_two_scans_under_one_series_uid_are_refused(ct, tmp_path, spacing, fault):
    uid, other = write_series(ct, tmp_path, PatientID="P")[0].SeriesInstanceUID, phantom(1)[0]
    other.SetSpacing(spacing)
    write_series(other, tmp_path, name="B{}.dcm", SeriesInstanceUID=uid, PatientID="P")
    with pytest.raises(ParotidSegError, match=fault):
        read_scan(tmp_path)


def test_a_slice_cut_anywhere_is_named(ct, tmp_path):
    path = write_series(ct, tmp_path, slices=range(4))[2].filename
    whole = path.read_bytes()
    for length in [*range(0, 1300, 13), len(whole) - 2]:
        path.write_bytes(whole[:length])
        with pytest.raises(ParotidSegError, match=r"CT0002\.dcm"):
            read_scan(tmp_path)


def test_a_huge_series_is_refused_from_its_headers(ct, tmp_path):
    for item in write_series(ct, tmp_path, slices=range(3)):
        item.Rows = item.Columns = 60000
        save(item, item.filename)
    with pytest.raises(ParotidSegError, match="too large"):
        read_scan(tmp_path)


def test_a_real_series_is_what_itk_reads(data, tmp_path, assert_same):
    for path in sorted((data / "planning-ct").iterdir())[:6]:
        shutil.copyfile(path, tmp_path / path.name)
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    assert_same(read_scan(tmp_path), sitk.Clamp(expected, sitk.sitkInt16, -1024, 3071))
