import gzip
import itertools
import struct
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.images.image_file import read_metadata, read_volume, write_image
from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.volume import Volume
from Testing.synthetic.volumes import dice, geometry, on_grid, voxels

FORMATS = [".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"]


def save_nifti(array, index_to_ras, path, *, qform=None):
    image = nibabel.Nifti1Image(array.T, index_to_ras)
    image.set_qform(qform, code=int(qform is not None))
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_keeps_its_oblique_grid_under_any_name(ct, tmp_path, extension, compress):
    ct.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.2, -0.1, 2.9).GetMatrix())
    folder = tmp_path / "Zoë 患者"
    folder.mkdir()
    sitk.WriteImage(ct, folder / f"ct 1{extension}", compress)
    path = (folder / f"ct 1{extension}").rename(folder / f"Ünï{extension.upper()}")
    scan = read_scan(path)
    assert np.array_equal(voxels(scan.image), voxels(ct))
    assert geometry(scan.image) == pytest.approx(geometry(ct), abs=1e-4)
    assert set(scan.files) == set(folder.iterdir())


@pytest.mark.parametrize("form", ["qform", "sform"])
def test_nifti_geometry_in_every_axis_order_and_flip(ct, tmp_path, form):
    path = tmp_path / "ct.nii"
    for axes in itertools.permutations(["LR", "PA", "SI"]):
        for code in itertools.product(*axes):
            turned = sitk.DICOMOrient(ct, "".join(code))
            sitk.WriteImage(turned, path)
            with path.open("r+b") as file:
                file.seek(254 if form == "qform" else 252)
                file.write(bytes(2))
            assert geometry(read_scan(path).image) == pytest.approx(geometry(turned), abs=1e-4)


@pytest.mark.parametrize("with_qform", [False, True])
@pytest.mark.parametrize("pixels_a_slice", [0.001, 1])
def test_nifti_shear_is_honoured(ct, masks, tmp_path, pixels_a_slice, with_qform):
    upright = np.diag([-1.5, -2, 2.5, 1])
    upright[:3, 3] = np.multiply(ct.GetOrigin(), [-1, -1, 1])
    sheared = upright.copy()
    sheared[:3, 2] += upright[:3, 1] * pixels_a_slice
    sheared[:3, 3] -= upright[:3, 1] * pixels_a_slice * 10
    stored = np.stack([np.roll(plane, -int((z - 10) * pixels_a_slice), 0) for z, plane in enumerate(voxels(ct))])
    image = read_scan(save_nifti(stored, sheared, tmp_path / "ct.nii", qform=upright if with_qform else None)).image
    assert dice(sitk.BinaryThreshold(on_grid(image, ct), -70, -50), sum(masks.values())) == 1


def test_nifti_scaling_byte_order_and_nan(ct, tmp_path):
    stored, expected = ((voxels(ct) + 1024) / 2).astype(">f4"), voxels(ct)
    stored[:, 0], expected[:, 0] = np.nan, -1024
    image = nibabel.Nifti1Image(stored.T, np.eye(4), nibabel.Nifti1Header(endianness=">"))
    image.header.set_slope_inter(2, -1024)
    nibabel.save(image, tmp_path / "ct.nii.gz")
    assert np.array_equal(voxels(read_scan(tmp_path / "ct.nii.gz").image), expected)


def test_files_that_do_not_settle_left_and_right_are_refused(ct, tmp_path):
    save_nifti(voxels(ct), np.eye(4), tmp_path / "mirrored.nii", qform=np.diag([-1, 1, 1, 1]))
    save_nifti(voxels(ct), None, tmp_path / "bare.nii")
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 44 36 20\nendian: little\nencoding: raw\n\n"
    (tmp_path / "bare.nrrd").write_bytes(header.encode() + voxels(ct).tobytes())
    for path in tmp_path.iterdir():
        with pytest.raises(ParotidSegError, match=f"{path.name}.*left and right"):
            read_scan(path)


@pytest.mark.parametrize("kept", [0, 0.003, 0.5, 0.999])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("extension", FORMATS)
def test_a_truncated_file_is_named(ct, tmp_path, extension, compress, kept):
    sitk.WriteImage(ct, tmp_path / f"cut{extension}", compress)
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: int(kept * largest.stat().st_size)])
    with pytest.raises(ParotidSegError, match=r"cut\."):
        read_scan(tmp_path / f"cut{extension}")


@pytest.mark.parametrize("extension", [".nrrd", ".nii.gz", ".mha"])
def test_a_flipped_bit_in_compressed_voxels_is_noticed(ct, tmp_path, extension):
    path = tmp_path / f"bad{extension}"
    sitk.WriteImage(ct, path, True)
    whole = path.read_bytes()
    for position in range(1000, len(whole), 1500):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        with pytest.raises(ParotidSegError, match=r"bad\..*corrupt"):
            read_scan(path)


def test_a_header_in_another_encoding_is_read(ct, tmp_path):
    ct.SetMetaData("Gr??e", "1")
    sitk.WriteImage(ct, path := tmp_path / "ct.mha")
    path.write_bytes(path.read_bytes().replace(b"Gr??e", "Größe".encode("latin-1"), 1))
    assert np.array_equal(voxels(read_scan(path).image), voxels(ct))


def test_a_missing_data_file_is_named(ct, tmp_path):
    sitk.WriteImage(ct, tmp_path / "ct.mhd")
    (tmp_path / "ct.raw").unlink()
    with pytest.raises(ParotidSegError, match=r"ct\.raw"):
        read_scan(tmp_path / "ct.mhd")


@pytest.mark.parametrize(("side", "fault"), [(30000, "too large"), (1200, "truncated")])
def test_a_huge_claim_is_refused_from_the_header(ct, tmp_path, side, fault):
    for extension in (".nrrd", ".mha", ".nii"):
        sitk.WriteImage(ct, path := tmp_path / f"huge{extension}")
        data = path.read_bytes().replace(b"44 36 20", f"{side} {side} {side}".encode(), 1)
        path.write_bytes(data.replace(struct.pack("<3h", 44, 36, 20), struct.pack("<3h", side, side, side), 1))
    (tmp_path / "huge.nii.gz").write_bytes(gzip.compress(path.read_bytes()))
    for path in tmp_path.iterdir():
        with pytest.raises(ParotidSegError, match=f"{path.name}.*{fault}"):
            read_scan(path)


@pytest.mark.parametrize("extension", [".nrrd", ".NII", ".NII.GZ", ".mha"])
def test_what_is_written_reads_back_with_its_note_under_any_name(ct, tmp_path, extension):
    ct.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.2, -0.1, 2.9).GetMatrix())
    path, note = tmp_path / "新しい" / f"CT{extension}", "a:=b = c " + "x" * 70
    write_image(path, Volume.of_image(ct), {"ITK_FileNotes": note})
    assert np.array_equal(read_volume(path).array, voxels(ct))
    assert read_metadata(path)["ITK_FileNotes"] == note
    by_itk = sitk.ReadImage(path.rename(tmp_path / f"ct{extension.lower()}"))
    assert geometry(by_itk) == pytest.approx(geometry(ct), abs=1e-4)


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX limit on file size")
def test_a_write_that_runs_out_of_room_fails_and_keeps_the_old_file(tmp_path):
    names = ["out.nrrd", "out.nii", "out.nii.gz", "out.mha"]
    for name in names:
        (tmp_path / name).write_text("old")
    script = """
import pathlib, resource, sys
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.images.image_file import write_image
from ParotidSegLib.volume import Volume
import SimpleITK as sitk
image = Volume.of_image(sitk.AdditiveGaussianNoise(sitk.Image(10, 11, 12, sitk.sitkInt16), 1000, 0, 1))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        write_image(path, image)
    except ParotidSegError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert result.stdout.count("disk full") == len(names)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "old")
