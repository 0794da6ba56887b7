import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import read_scan, scan_from_image
from Testing.synthetic.volumes import like, voxels


def normalised(array, ct):
    image = scan_from_image(like(array, ct)).image
    assert image.GetPixelID() == sitk.sitkInt16
    return voxels(image)


@pytest.mark.parametrize(("offset", "dtype"), [(0, "f8"), (1000, "i2"), (1000, "f4"), (1024, "u2"), (1024, "i4")])
def test_offsets_are_undone(ct, offset, dtype):
    assert np.array_equal(normalised((voxels(ct) + offset).astype(dtype), ct), voxels(ct))


def test_an_offset_that_the_air_does_not_show_is_named(ct):
    with pytest.raises(ParotidSegError, match="offset of 1000 or 1024"):
        normalised(np.where(voxels(ct) < -900, 0, voxels(ct) + 1024), ct)


@pytest.mark.parametrize(
    ("padding", "offset", "dtype"),
    [(-2000, 0, "i2"), (-3024, 0, "i2"), (-32768, 0, "i2"), (np.nan, 0, "f4"), (-np.inf, 0, "f8"), (32767, 0, "i2"),
     (-2000, 1024, "i2"), (-32768, 1024, "i2"), (63536, 1024, "u2")],
)  # fmt: skip
def test_padding_becomes_air(ct, padding, offset, dtype):
    stored, expected = (voxels(ct) + offset).astype(dtype), voxels(ct)
    stored[:, :2], expected[:, :2] = padding, -1024
    assert np.array_equal(normalised(stored, ct), expected)


@pytest.mark.parametrize(("metal", "offset", "dtype"), [(30000, 0, "i2"), (65535, 1024, "u2"), (1e6, 0, "f4")])
def test_metal_is_clipped_not_wrapped(ct, metal, offset, dtype):
    stored = (voxels(ct) + offset).astype(dtype)
    stored[5, 18, 22] = metal
    assert normalised(stored, ct)[5, 18, 22] == 3071


def test_the_callers_image_is_left_alone(ct):
    ct[1, 2, 3] = -3024
    assert (scan_from_image(ct).image[1, 2, 3], ct[1, 2, 3]) == (-1024, -3024)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda ct: ct > 0,
        lambda ct: ct * 0,
        sitk.Normalize,
        lambda ct: like(np.random.default_rng(0).gamma(3, 300, voxels(ct).shape) * (voxels(ct) > -500), ct),
        lambda ct: ct[:, :, 0],
        lambda ct: ct[:, :, :1],
        lambda ct: sitk.JoinSeries([ct, ct]),
        lambda ct: sitk.Compose([ct, ct]),
    ],
    ids=["mask", "blank", "z-scores", "bright MR", "2D", "one slice", "4D", "vector"],
)
def test_other_images_are_not_a_ct(ct, spoil):
    with pytest.raises(ParotidSegError, match="not a CT"):
        scan_from_image(spoil(ct))


def test_a_real_mr_is_not_a_ct_but_an_abdomen_is(data):
    with pytest.raises(ParotidSegError, match=r"head-mr\.nrrd is not a CT"):
        read_scan(data / "not-head-ct" / "head-mr.nrrd")
    assert read_scan(data / "not-head-ct" / "abdomen-ct.nrrd").image.GetSize() == (122, 101, 112)
