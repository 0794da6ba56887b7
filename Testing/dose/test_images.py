import pytest

from ParotidSegLib.dose.choice import choose_dose, doses_by_case, read_dose
from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import read_scan, scan_from_image
from Testing.synthetic.atlas import write
from Testing.synthetic.doses import dose_image, exact_mean_gy


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("dose.nrrd", 1),
        ("RTDOSE.nii.gz", 1),
        ("dose_cGy.mha", 100),
        ("Dose [mGy].nrrd", 1000),
        ("dose_2arc_7000cGy.nrrd", 1),
    ],
)
def test_a_name_gives_the_unit(name, factor, ct, gland, tmp_path):
    dose = read_dose(write(dose_image(ct) * factor, tmp_path / name), scan_from_image(ct))
    assert (dose.of_gland(gland).mean_dose_gy, dose.notes) == (pytest.approx(exact_mean_gy(gland)), ())


@pytest.mark.parametrize(
    ("name", "factor", "words"),
    [
        ("dose.nrrd", 100, "end its name with the unit"),
        ("dose_70Gy.nrrd", 100, "end its name with the unit"),
        ("dose.nrrd", 1 / 35, "unlike a plan's total"),
        ("dose_beam1.nrrd", 1, "one beam's"),
        ("dose_percent.nrrd", 1, "a relative dose"),
        ("doseEQD2.nrrd", 1, "an effective dose"),
    ],
)
def test_an_image_that_may_be_no_total_in_gray_is_refused(name, factor, words, ct, tmp_path):
    with pytest.raises(ParotidSegError, match=words):
        read_dose(write(dose_image(ct) * factor, tmp_path / name), scan_from_image(ct))


def test_a_peak_like_that_of_percent_is_said(ct, tmp_path):
    (note,) = read_dose(write(dose_image(ct) * 1.9, tmp_path / "dose.nrrd"), scan_from_image(ct)).notes
    assert "not in percent" in note


def test_the_cases_own_name_says_nothing_and_two_images_are_not_chosen_between(ct, tmp_path):
    scan = read_scan(case := write(ct, tmp_path / "beam_low_dose.nrrd"))
    isodose = write(dose_image(ct) > 30, tmp_path / "Dose 30[Gy].nrrd")
    assert choose_dose([case, isodose], scan, case) is None
    own = write(dose_image(ct), tmp_path / "beam_low_dose_rtdose.nrrd")
    assert choose_dose([case, isodose, own], scan, case).notes == ()
    with pytest.raises(ParotidSegError, match="2 doses that may be the total"):
        choose_dose([own, write(dose_image(ct) * 1.01, tmp_path / "replan.nrrd")], scan, case)


def test_a_folder_of_doses_is_matched_by_whole_names(tmp_path):
    own = ["p1/RD.1.2.dcm", "P1_cGy.mha", "p1.dcm", "p1.nrrd", "p1_dose.nii.gz"]
    for name in (*own, "p10.nrrd", "p1_2.nrrd", "p1_2_dose.nrrd", "p1.txt", "p10/RD.dcm"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert doses_by_case(["p1", "p3"], tmp_path) == {"p1": tuple(tmp_path / name for name in own), "p3": ()}
