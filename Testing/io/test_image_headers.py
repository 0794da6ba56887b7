"""What the header of an image file says, leaves open, or says in a way that is not read."""

import bz2
import gzip
import unicodedata

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.images.image_file import read_volume
from ParotidSegLib.io.scan import read_scan
from Testing.synthetic.volumes import voxels

NRRD = {
    "type": "short",
    "dimension": "3",
    "space": "left-posterior-superior",
    "sizes": "44 36 20",
    "space directions": "(1.5,0,0) (0,2,0) (0,0,2.5)",
    "endian": "little",
    "encoding": "raw",
    "space origin": "(-31.7,-40.3,102.4)",
}
META = {
    "NDims": "3",
    "TransformMatrix": "1 0 0 0 1 0 0 0 1",
    "Offset": "-31.7 -40.3 102.4",
    "ElementSpacing": "1.5 2 2.5",
    "DimSize": "44 36 20",
    "ElementType": "MET_SHORT",
}
INDEX_TO_RAS = np.array([[-1.5, 0, 0, 31.7], [0, -2, 0, 40.3], [0, 0, 2.5, 102.4], [0, 0, 0, 1]])


def nrrd(changes, encode=np.ndarray.tobytes):
    lines = "".join(f"{key}: {value}\n" for key, value in (NRRD | changes).items() if value)
    return "ct.nrrd", lambda hu: f"NRRD0004\n{lines}\n".encode() + encode(hu)


def meta(changes, encode=np.ndarray.tobytes, newline="\n"):
    lines = "".join(f"{key} = {value}{newline}" for key, value in (META | changes).items() if value)
    return "ct.mha", lambda hu: f"{lines}ElementDataFile = LOCAL\n".encode() + encode(hu)


def nifti(kind=nibabel.Nifti1Image, unit="mm", mm_per_unit=1, name="ct.nii", encode=bytes):
    def content(hu):
        image = kind(hu.T, np.diag([1 / mm_per_unit] * 3 + [1]) @ INDEX_TO_RAS)
        image.header.set_xyzt_units(unit, "sec")
        return encode(image.to_bytes())

    return name, content


def analyze(hu):
    header = nibabel.AnalyzeImage(hu.T, INDEX_TO_RAS).header
    return header.binaryblock + bytes(4) + hu.tobytes()


def written(file, ct, folder):
    name, content = file
    (folder / name).write_bytes(content(voxels(ct)))
    return folder / name


READ = {
    "RAS": nrrd(
        {"space": "RAS", "space directions": "(-1.5,0,0) (0,-2,0) (0,0,2.5)", "space origin": "(31.7,40.3,102.4)"}
    ),
    "LAS": nrrd(
        {
            "space": "left-anterior-superior",
            "space directions": "(1.5,0,0) (0,-2,0) (0,0,2.5)",
            "space origin": "(-31.7,40.3,102.4)",
        }
    ),
    "NRRD in cm": nrrd(
        {
            "space directions": "(.15,0,0) (0,.2,0) (0,0,.25)",
            "space origin": "(-3.17,-4.03,10.24)",
            "space units": '"cm" "cm" "cm"',
        }
    ),
    "NRRD in mixed units": nrrd(
        {
            "space directions": "(1500,0,0) (0,2,0) (0,0,.0025)",
            "space origin": "(-31700,-40.3,.1024)",
            "space units": '"microns" "mm" "metres"',
        }
    ),
    "big-endian NRRD": nrrd({"endian": "big", "encoding": "gz"}, lambda hu: gzip.compress(hu.byteswap().tobytes())),
    "NRRD with a byte skip": nrrd({"byte skip": "3"}, lambda hu: b"abc" + hu.tobytes()),
    "NRRD as text": nrrd({"encoding": "ascii"}, lambda hu: " ".join(map(str, hu.ravel())).encode()),
    "blank lines": meta({}, newline="\n\n"),
    "blank lines from Windows": meta({}, newline="\r\n \r\n"),
    "big-endian MetaImage": meta({"ElementByteOrderMSB": "True"}, lambda hu: hu.byteswap().tobytes()),
    "MetaImage in cm": meta({"Offset": "-3.17 -4.03 10.24", "ElementSpacing": ".15 .2 .25", "DistanceUnits": "cm"}),
    "MET_LONG": meta({"ElementType": "MET_LONG"}, lambda hu: hu.astype("<i4").tobytes()),
    "RAI alone": meta({"TransformMatrix": "", "AnatomicalOrientation": "RAI"}),
    "NIfTI-2": nifti(nibabel.Nifti2Image),
    "NIfTI in metres": nifti(unit="meter", mm_per_unit=1000),
    "NIfTI-2 in microns": nifti(nibabel.Nifti2Image, "micron", 0.001),
    "gzip named .nii": nifti(encode=gzip.compress),
    "plain named .nii.gz": nifti(name="ct.nii.gz"),
}
REFUSED = {
    "scanner's axes": (nrrd({"space": "scanner-xyz"}), "left and right"),
    "any right-handed axes": (nrrd({"space": "3D-right-handed"}), "left and right"),
    "unnamed space": (nrrd({"space": "", "dimension": "3\nspace dimension: 3"}), "left and right"),
    "no matrix": (meta({"TransformMatrix": ""}), "left and right"),
    "letters alone": (meta({"TransformMatrix": "", "AnatomicalOrientation": "LAI"}), "left and right"),
    "as VTK writes": (meta({"AnatomicalOrientation": "???"}), "left and right"),
    "letters against the matrix": (meta({"AnatomicalOrientation": "LPI"}), "left and right"),
    "Analyze named .nii": (("ct.nii", analyze), "left and right"),
    "Analyze": (("ct.hdr", analyze), "Analyze"),
    "no spacing": (meta({"ElementSpacing": ""}), "ElementSpacing"),
    "unknown unit": (nrrd({"space units": '"px" "px" "px"'}), "px"),
    "bzip2": (nrrd({"encoding": "bz2"}, bz2.compress), "bzip2"),
    "commas in NRRD": (nrrd({"space directions": "(1,5,0,0) (0,2,0) (0,0,2,5)"}), "decimal commas"),
    "commas in MetaImage": (meta({"ElementSpacing": "1,5 2 2,5"}), "decimal commas"),
    "zip": (("ct.zip", np.ndarray.tobytes), "archive"),
    "gzip around NRRD": (("ct.nrrd.gz", gzip.compress), "archive"),
}


@pytest.mark.parametrize("form", READ)
def test_the_same_scan_as_the_plain_file(ct, tmp_path, form, assert_same):
    assert_same(read_scan(written(READ[form], ct, tmp_path)), ct)


@pytest.mark.parametrize("form", REFUSED)
def test_an_intact_file_that_is_refused_has_its_trait_named(ct, tmp_path, form):
    file, trait = REFUSED[form]
    for path in (written(file, ct, tmp_path), tmp_path):
        with pytest.raises(ParotidSegError, match=rf"{file[0]}.*{trait}") as refusal:
            read_scan(path)
        assert "corrupt" not in str(refusal.value)


@pytest.mark.parametrize("stored", ["u1", "i2", "u2"])
def test_labels_stored_with_a_slope_are_whole(labels, tmp_path, stored):
    nibabel.save(nibabel.Nifti1Image(voxels(labels).T * 1.0, INDEX_TO_RAS, dtype=stored), path := tmp_path / "l.nii.gz")
    assert 1 not in nibabel.load(path).get_fdata()
    assert np.array_equal(read_volume(path).array, voxels(labels))


def test_fractions_stored_with_a_slope_stay_fractions(tmp_path):
    fractions = np.linspace(0, 1, 24).reshape(2, 3, 4)
    nibabel.save(nibabel.Nifti1Image(fractions.T, INDEX_TO_RAS, dtype="u1"), tmp_path / "p.nii")
    assert read_volume(tmp_path / "p.nii").array == pytest.approx(fractions, abs=0.003)


@pytest.mark.parametrize(("typed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
@pytest.mark.parametrize("extension", [".nrrd", ".nii"])
def test_accents_may_be_composed_or_not(ct, tmp_path, typed, on_disk, extension, assert_same):
    path = tmp_path / unicodedata.normalize(on_disk, f"Zoë/café{extension}")
    path.parent.mkdir()
    sitk.WriteImage(ct, path)
    assert_same(read_scan(tmp_path / unicodedata.normalize(typed, f"Zoë/café{extension}")), ct)


def test_a_data_file_whose_accents_a_copy_decomposed_is_found_or_named(ct, tmp_path, assert_same):
    for extension in (".nhdr", ".mhd"):
        sitk.WriteImage(ct, tmp_path / f"café{extension}")
    (tmp_path / "café.raw").rename(tmp_path / unicodedata.normalize("NFD", "café.raw"))
    assert_same(read_scan(tmp_path / "café.mhd"), ct)
    if not (tmp_path / "café.raw").exists():  # A Mac finds it by either name.
        with pytest.raises(ParotidSegError, match="accents"):
            read_scan(tmp_path / "café.nhdr")
