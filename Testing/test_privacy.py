import pytest

from ParotidSegLib.privacy import quoted, shareable


@pytest.mark.parametrize(
    ("message", "shared"),
    [
        ("cannot read {case}/DOE J/DICOM/12: it is corrupt", "cannot read …: it is corrupt"),
        ("cannot open {case}/DOE J/not listed/x y: denied; look", "cannot open …: denied; look"),
        ("{case} has a gap of 12 mm, and is not DICOM", "case1 has a gap of 12 mm, and is not DICOM"),
        ("compare DOE.nrrd with DOE J/DICOM/12", "compare … with …"),
        ("the CT in DOE J/DICOM is another", "the CT in … is another"),
        (f"the structures are {quoted('DOE”, x')}, {quoted('Cord')}; add one", "the structures are …; add one"),
        ("{case}\\M\\xfcller is no text", "…"),
        ("several series:\n  DOE's", "several series"),
    ],
)
def test_only_what_may_name_the_patient_is_taken_out(tmp_path, message, shared):
    case = tmp_path / "case1"
    (case / "DOE J" / "DICOM").mkdir(parents=True)
    (case / "DOE J" / "DICOM" / "12").touch()
    (case / "DOE.nrrd").touch()
    assert shareable(message.format(case=case), case) == shared
