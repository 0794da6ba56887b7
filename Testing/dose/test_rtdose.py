import shutil
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from scipy.spatial.transform import Rotation

from ParotidSegLib.dose.choice import choose_dose, read_dose
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.dicom.file import read_header
from ParotidSegLib.io.dicom.pixels import stored_frames
from ParotidSegLib.io.scan import read_scan
from ParotidSegLib.privacy import shareable
from ParotidSegLib.volume import Volume
from Testing.synthetic.atlas import write_case
from Testing.synthetic.dicom import compress, dataset, save_big_endian
from Testing.synthetic.doses import dose_image, exact_mean_gy, ramp_gy, write_rtdose

FEET_FIRST = np.diag([-1, 1, -1])
UNEVEN_MM = [-40, -33, -20, -12, -11, -10, -4, 0, 1, 9, 10, 22, 40]
FORMS = {
    "plain": {},
    "16 bits": {"bits": 16},
    "no preamble or modality": {"preamble": False, "Modality": None},
    "absolute": {"absolute": True},
    "falling": {"heights_mm": np.arange(40, -41, -4)},
    "absolute and falling": {"absolute": True, "heights_mm": np.arange(40, -41, -4)},
    "uneven": {"heights_mm": UNEVEN_MM},
    "uneven, absolute and falling": {"heights_mm": UNEVEN_MM[::-1], "absolute": True},
    "prone": {"axes": np.diag([-1, -1, 1])},
    "feet first": {"axes": FEET_FIRST},
    "feet first and absolute": {"axes": FEET_FIRST, "absolute": True},
    "coronal": {"axes": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])},
    "neutral rescaling": {"RescaleSlope": 1, "RescaleIntercept": 0},
    "with its own structures": {"StructureSetROISequence": [dataset(ROINumber=1)]},
    **{
        f"oblique {seed}": {"axes": Rotation.random(random_state=seed).as_matrix(), "size": (41, 33)}
        for seed in range(3)
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_any_grid_gives_the_exact_mean(form, planned, gland, tmp_path):
    scan, slice_ = planned
    write_rtdose(tmp_path / "RD", slice_, **FORMS[form])
    found = read_dose(tmp_path / "RD", scan).of_gland(gland)
    assert (found.mean_dose_gy, found.dose_note) == (pytest.approx(exact_mean_gy(gland), abs=0.002), "")


@pytest.mark.parametrize(
    ("syntax", "bits"),
    [
        (uid.RLELossless, 16),
        (uid.JPEG2000Lossless, 16),
        (uid.DeflatedExplicitVRLittleEndian, 32),
        (uid.ExplicitVRBigEndian, 16),
    ],
)
def test_any_transfer_syntax_gives_the_exact_mean(syntax, bits, planned, gland, tmp_path):
    scan, slice_ = planned
    item = write_rtdose(path := tmp_path / "RD.dcm", slice_, bits=bits)
    save_big_endian(item, path) if syntax == uid.ExplicitVRBigEndian else compress(path, syntax)
    assert read_dose(path, scan).of_gland(gland).mean_dose_gy == pytest.approx(exact_mean_gy(gland), abs=0.002)


def test_32_bits_in_rle_are_read_as_pydicom_reads_its_sample():
    path = Path(pydicom.__file__).parent / "data" / "test_files" / "rtdose_rle.dcm"
    frames = stored_frames(read_header(path, with_frames=True))
    assert frames.max() > 2**16
    assert frames == pytest.approx(pydicom.dcmread(path).pixel_array, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"DoseUnits": "RELATIVE"}, "in RELATIVE units"),
        ({"DoseUnits": None}, "without a DoseUnits"),
        ({"DoseType": "EFFECTIVE"}, "an EFFECTIVE dose"),
        ({"DoseType": "ERROR"}, "a dose ERROR"),
        ({"DoseSummationType": "BEAM"}, "a BEAM dose"),
        ({"DoseSummationType": "FRACTION"}, "a FRACTION dose"),
        ({"DoseSummationType": "DR MUELLER"}, "of the DoseSummationType …;"),
        ({"FrameOfReferenceUID": "1.2.9"}, "another frame of reference"),
        ({"DoseGridScaling": None}, "no DoseGridScaling"),
        ({"RescaleSlope": 0.01}, "rescaled as well"),
        ({"heights_mm": [0]}, "one plane"),
        ({"heights_mm": [0, 4, 4, 8]}, "at one place"),
        ({"GridFrameOffsetVector": None}, "21 planes and 0"),
        ({"GridFrameOffsetVector": list(range(7, 28))}, "starts neither at 0"),
        ({"Rows": None, "DVHSequence": [dataset(DVHType="CUMULATIVE")]}, "a DVH without"),
        ({"bits": 8}, "8-bit"),
    ],
)
def test_what_is_no_total_in_gray_is_refused_by_name(options, words, planned, tmp_path):
    scan, slice_ = planned
    write_rtdose(tmp_path / "RD.dcm", slice_, **options)
    with pytest.raises(ParotidSegError) as refusal:
        read_dose(tmp_path / "RD.dcm", scan)
    assert words in shareable(str(refusal.value), tmp_path)


@pytest.mark.parametrize("kept", [-2, 2000, 800, 600])
def test_a_truncated_dose_does_not_leave_the_choice_to_another(kept, planned, tmp_path):
    scan, slice_ = planned
    write_rtdose(tmp_path / "a.dcm", slice_)
    write_rtdose(cut := tmp_path / "b.dcm", slice_, plans=["1.2.4"])
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(ParotidSegError, match=r"cannot read .*b\.dcm"):
        choose_dose(sorted(tmp_path.iterdir()), scan)


def share(fraction):
    return lambda points: fraction * ramp_gy(points)


def test_the_total_is_found_among_beams_copies_and_other_kinds(planned, gland, tmp_path):
    scan, slice_ = planned
    for name in "ab":
        write_rtdose(tmp_path / f"{name}.dcm", slice_, share(0.5), DoseSummationType="BEAM")
    write_rtdose(tmp_path / "c.dcm", slice_, share(2), plans=["1.9"], FrameOfReferenceUID="1.2.9")
    with pytest.raises(ParotidSegError, match=r"a BEAM dose \(2\), in another frame"):
        choose_dose(sorted(tmp_path.iterdir()), scan)
    write_rtdose(tmp_path / "d.dcm", slice_)
    write_rtdose(tmp_path / "e.dcm", slice_, bits=16)
    dose = choose_dose([*sorted(tmp_path.iterdir()), scan.files[0]], scan)
    assert dose.of_gland(gland).mean_dose_gy == pytest.approx(exact_mean_gy(gland), abs=0.002)
    passed_over = "a BEAM dose (2), in another frame of reference than the CT (1), the same dose (1)"
    assert dose.notes == (f"other doses were passed over, each {passed_over}",)
    write_rtdose(tmp_path / "boost.dcm", slice_, share(0.2), plans=["1.8"], DoseSummationType="BEAM")
    with pytest.raises(ParotidSegError, match=r"another plan has no total, only a BEAM dose \(1\)"):
        choose_dose(sorted(tmp_path.iterdir()), scan)


def test_of_several_plans_only_their_sum_is_used(planned, gland, tmp_path):
    scan, slice_ = planned
    write_rtdose(tmp_path / "first.dcm", slice_, share(0.7), plans=["1.1"])
    write_rtdose(tmp_path / "boost.dcm", slice_, share(0.3), plans=["1.2"])
    with pytest.raises(ParotidSegError, match="2 doses that may be the total"):
        choose_dose(sorted(tmp_path.iterdir()), scan)
    write_rtdose(tmp_path / "sum.dcm", slice_, plans=["1.1", "1.2"])
    dose = choose_dose(sorted(tmp_path.iterdir()), scan)
    assert dose.of_gland(gland).mean_dose_gy == pytest.approx(exact_mean_gy(gland), abs=0.002)
    assert dose.notes == ("the dose is the sum of 2 plans", "other doses were passed over, each a part of the sum (2)")
    write_rtdose(tmp_path / "trial.dcm", slice_, share(0.9), plans=["1.3"])
    with pytest.raises(ParotidSegError, match="2 doses that may be the total"):
        choose_dose(sorted(tmp_path.iterdir()), scan)


def test_the_mean_is_plastimatchs_on_a_dose_that_it_wrote(ct, masks, needs, tmp_path):
    needs(shutil.which("plastimatch"), "Plastimatch")

    def plastimatch(*words):
        return subprocess.run(["plastimatch", *words], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def hot_spot(points):
        return 70 * np.exp(-(((points - (8, 0, 130)) / 22) ** 2).sum(axis=1))

    write_case("pddca", ct, masks, tmp_path, "images")
    coarse = sitk.Resample(ct, (27, 30, 18), outputOrigin=(-33, -42, 100), outputSpacing=(2.5, 2.5, 3))
    sitk.WriteImage(dose_image(coarse, hot_spot), tmp_path / "dose.mha")
    sources = "--input", "images/img.nrrd", "--input-prefix", "images/structures", "--input-dose-img", "dose.mha"
    plastimatch("convert", *sources, "--output-dicom", "cases/p1")
    (rtdose,) = tmp_path.glob("cases/p1/dose*.dcm")
    plastimatch("convert", "--input", str(rtdose), "--output-dose-img", "read.mha")
    plastimatch("resample", "--input", "read.mha", "--fixed", "images/img.nrrd", "--output", "on_ct.mha")
    dose = read_dose(rtdose, read_scan(tmp_path / "cases/p1"))
    for side, mask in masks.items():
        words = plastimatch("stats", "--mask", f"images/structures/{side.structure_name}.nrrd", "on_ct.mha").split()
        theirs = float(words[words.index("AVE") + 1])
        ours = dose.of_gland(Volume.of_image(mask)).mean_dose_gy
        assert theirs > 10
        assert ours == pytest.approx(theirs, abs=0.3)


@pytest.mark.parametrize(
    ("fraction", "beams", "words"), [(1, 2, []), (1, 1, ["refers to one beam"]), (1 / 35, 0, ["not one fraction's"])]
)
def test_a_total_that_looks_like_a_part_is_measured_with_a_note(fraction, beams, words, planned, tmp_path):
    group = dataset(ReferencedBeamSequence=[dataset(ReferencedBeamNumber=number) for number in range(beams)])
    plan = dataset(ReferencedSOPInstanceUID="1.2.3", ReferencedFractionGroupSequence=[group])
    write_rtdose(tmp_path / "RD.dcm", planned[1], share(fraction), ReferencedRTPlanSequence=[plan])
    notes = read_dose(tmp_path / "RD.dcm", planned[0]).notes
    assert all(one in note for one, note in zip(words, notes, strict=True))
