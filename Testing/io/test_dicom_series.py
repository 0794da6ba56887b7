import io
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import MPEG2MPML, DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, JPEG2000Lossless, RLELossless

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.dicom import ORIENTATIONS, dataset, save, structure_set, write_series
from Testing.synthetic.volumes import geometry, like, on_grid, phantom, voxels


def assert_same(scan, ct):
    assert geometry(scan.image) == pytest.approx(geometry(ct), abs=1e-4)
    assert np.array_equal(voxels(scan.image), voxels(ct))


def compress(path, syntax):
    item = pydicom.dcmread(path)
    item.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    item.is_implicit_VR = False
    if syntax == RLELossless:
        item.compress(syntax, encoding_plugin="pydicom")
    elif syntax != DeflatedExplicitVRLittleEndian:
        Image.fromarray(item.pixel_array).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True)
        item.add_new("PixelData", "OB", encapsulate([stream.getvalue()]))
        item["PixelData"].is_undefined_length = True
    item.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(path, item)


@pytest.mark.parametrize("position", ORIENTATIONS)
def test_every_patient_position_keeps_its_grid(ct, tmp_path, position):
    write_series(ct, tmp_path, position=position)
    assert_same(read_scan(tmp_path), sitk.DICOMOrient(ct, ORIENTATIONS[position]))


def test_bare_shuffled_nested_and_repeated_slices(ct, tmp_path):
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
def test_stored_values_become_hu(ct, tmp_path, tags):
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
def test_compressed_slices_are_read_and_their_truncation_noticed(ct, tmp_path, syntax):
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
    with pytest.raises(ParotidSegError, match="codec for MPEG2"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"slices": [0, 2, 4, 6, 7, 8, 9, 10, 11, 13, 16, 19]},
        {"slices": [index for index in range(20) if index != 9]},
        {"shear": 0.3},
        {"tilt_degrees": 15},
        {"tilt_degrees": -10, "slices": [0, 1, 3, 5, 6, 7, 8, 9, 10, 11, 12, 14, 17, 19], "position": "FFS"},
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


def test_other_objects_in_the_folder_are_passed_over(ct, tmp_path):
    first = write_series(ct, tmp_path)[0]
    write_series(ct, tmp_path, slices=[0, 5, 9], name="scout{}", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_series(ct[:20], tmp_path, slices=[0], name="picture{}", SeriesInstanceUID=first.SeriesInstanceUID)
    for modality in ("RTDOSE", "RTIMAGE", "MR"):
        write_series(ct, tmp_path, slices=range(4), name=modality + "{}.dcm", Modality=modality)
    save(dataset(SOPClassUID="1.2", SOPInstanceUID="1.3", Modality="RTPLAN"), tmp_path / "RP.dcm")
    save(dataset(SOPClassUID="1.2.840.10008.1.3.10", SOPInstanceUID="1.4"), tmp_path / "DICOMDIR")
    assert_same(read_scan(tmp_path), ct)
    with pytest.raises(ParotidSegError, match=r"not a CT.*MR"):
        read_scan(tmp_path / "MR1.dcm")


def test_of_two_series_the_contoured_or_the_named_one_is_read(ct, tmp_path):
    other = phantom(1)[0]
    first = write_series(ct, tmp_path, PatientID="P77")
    second = write_series(other, tmp_path, name="B{}.dcm", SeriesNumber=5, PatientID="P77")
    with pytest.raises(ParotidSegError, match="--series") as refusal:
        read_scan(tmp_path)
    assert all(series[0].SeriesInstanceUID in str(refusal.value) for series in (first, second))
    assert "P77" not in str(refusal.value) and "Müller" not in str(refusal.value)
    assert_same(read_scan(tmp_path, "5"), other)
    assert_same(read_scan(first[3].filename), ct)
    with pytest.raises(ParotidSegError, match="no CT series 9"):
        read_scan(tmp_path, "9")
    save(structure_set(second, {"BODY": []}), tmp_path / "RS.dcm")
    assert_same(read_scan(tmp_path), other)
    assert_same(read_scan(tmp_path, first[0].SeriesInstanceUID), ct)


def test_a_structure_set_never_chooses_between_patients(ct, tmp_path):
    write_series(ct, tmp_path / "a")
    save(structure_set(write_series(ct, tmp_path / "b"), {"BODY": []}), tmp_path / "b" / "RS.dcm")
    with pytest.raises(ParotidSegError, match="several CT series"):
        read_scan(tmp_path)


@pytest.mark.parametrize(("spacing", "fault"), [((1.5, 2, 2.5), "several phases"), ((1, 1, 2.5), "pixel size")])
def test_two_scans_under_one_series_uid_are_refused(ct, tmp_path, spacing, fault):
    uid, other = write_series(ct, tmp_path)[0].SeriesInstanceUID, phantom(1)[0]
    other.SetSpacing(spacing)
    write_series(other, tmp_path, name="B{}.dcm", SeriesInstanceUID=uid)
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


def test_a_real_series_is_what_itk_reads(data, tmp_path):
    for path in sorted((data / "planning-ct").iterdir())[:6]:
        shutil.copyfile(path, tmp_path / path.name)
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    assert_same(read_scan(tmp_path), sitk.Clamp(expected, sitk.sitkInt16, -1024, 3071))
