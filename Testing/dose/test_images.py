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
        ("dose_RapidArc_70Gy_35fx.nrrd", 1),
        ("dose_7beams_35_fractions.nrrd", 1),
        ("beams/dose_total.nrrd", 1),
        ("dose/cGy/total.nrrd", 100),
    ],
)
def test_a_name_gives_the_unit(name, factor, ct, gland, tmp_path):
    dose = choose_dose([write(dose_image(ct) * factor, tmp_path / name)], scan_from_image(ct), tmp_path)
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
        ("beams/dose_1.nrrd", 1, "one beam's"),
        ("plan1/beam_doses/1.nrrd", 1, "one beam's"),
        ("dose_field_A.nrrd", 1, "one beam's"),
        ("EQD2/dose.nrrd", 1, "an effective dose"),
        ("dose_%.nrrd", 1, "a relative dose"),
        ("dose_fx_cGy.nrrd", 100 / 35, "one fraction's"),
        ("dose_cGy.nrrd", 1, "too low for the unit"),
        ("dose_Gy.nrrd", 100, "check its unit"),
    ],
)
def test_an_image_that_may_be_no_total_in_gray_is_refused(name, factor, words, ct, tmp_path):
    with pytest.raises(ParotidSegError, match=words):
        choose_dose([write(dose_image(ct) * factor, tmp_path / name)], scan_from_image(ct), tmp_path)


def test_a_peak_like_one_fractions_is_said_although_the_unit_is_named(ct, tmp_path):
    (note,) = read_dose(write(dose_image(ct) / 35, tmp_path / "dose_Gy.nrrd"), scan_from_image(ct)).notes
    assert "not one fraction's" in note


def test_a_peak_like_that_of_percent_is_said(ct, tmp_path):
    (note,) = read_dose(write(dose_image(ct) * 1.9, tmp_path / "dose.nrrd"), scan_from_image(ct)).notes
    assert "not in percent" in note


def test_the_cases_own_name_says_nothing_and_two_images_are_not_chosen_between(ct, tmp_path):
    scan = read_scan(case := write(ct, tmp_path / "beam_low_dose.nrrd"))
    isodose = write(dose_image(ct) > 30, tmp_path / "Dose 30[Gy].nrrd")
    empty = write(dose_image(ct) > 75, tmp_path / "Dose 75[Gy].nrrd")
    assert choose_dose([case, isodose, empty], scan, case) is None
    own = write(dose_image(ct), tmp_path / "beam_low_dose_rtdose.nrrd")
    assert choose_dose([case, isodose, own], scan, case).notes == ()
    with pytest.raises(ParotidSegError, match="2 doses that may be the total"):
        choose_dose([own, write(dose_image(ct) * 1.01, tmp_path / "replan.nrrd")], scan, case)


def test_a_folder_of_doses_is_matched_by_the_longest_name_and_the_rest_is_said(tmp_path):
    own = ["p1/RD.1.2.dcm", "P1_cGy.mha", "p1.dcm", "p1.nrrd", "p1_2.nrrd", "p1_dose_boost.nii.gz"]
    others, left = {"p1_b": "p1_b_dose.nrrd", "p4": "p4_70Gy.nrrd"}, ["p10/RD.dcm", "p1.zip", "p10.nrrd", "p3_2.nrrd"]
    for name in (*own, *others.values(), *left, "p1.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    notes = []
    found = doses_by_case({name: [name] for name in ("p1", "p3", *others)}, tmp_path, notes.append)
    assert found.pop("p1") == tuple(tmp_path / name for name in own)
    assert found == {case: (tmp_path / name,) for case, name in others.items()}
    assert [note.rpartition(": ")[2] for note in notes] == [", ".join(left)]
