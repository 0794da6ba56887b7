from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from ParotidSegLib import Settings, Side, cross_validate, train
from ParotidSegLib.alignment.region import find_regions
from ParotidSegLib.alignment.template import shipped_template
from ParotidSegLib.atlas import training
from ParotidSegLib.atlas.patients import Patient, group_patients
from ParotidSegLib.atlas.prepared import PreparedCase
from ParotidSegLib.evaluation import cross_validation
from Testing.synthetic.atlas import write
from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import head, volume_of


def scan_of(person, visit):
    """Synthetic heads are all one head, so each person gets a pattern of their own. A visit moves it and adds noise."""
    image, masks = head(person)
    volume = volume_of(image)
    pattern = ndimage.gaussian_filter(np.random.default_rng(person).normal(size=volume.array.shape), 1)
    hu = volume.array + (volume.array > -200) * 110 * pattern / pattern.std()
    hu += np.random.default_rng([person, visit]).normal(0, 20, hu.shape)

    def moved(array):
        return volume.holding(np.roll(array, visit, axis=2))

    return moved(hu.astype(np.int16).clip(-1000)), {side: moved(volume_of(mask).array) for side, mask in masks.items()}


@cache
def prepared(person, visit):
    volume, masks = scan_of(person, visit)
    region = find_regions(volume, shipped_template(), "affine")[Side.LEFT]
    return PreparedCase([], scan_digest=f"{person}/{visit}", glands={Side.LEFT: (region, masks[Side.LEFT])})


@pytest.mark.parametrize(
    ("patients", "numbers"),
    [
        ([Patient("")] * 3 + [Patient("17")], [0, 1, 0, 2]),
        ([Patient("ANONYMIZED"), Patient("ANONYMIZED"), Patient("000000"), Patient("17")], [0, 1, 0, 2]),
        ([Patient("TRIAL-7")] * 4, [0, 1, 0, 2]),
        ([Patient("5", "19500101"), Patient("5", "19610101"), Patient("5", "19500101"), Patient("17")], [0, 1, 0, 2]),
        ([Patient("ANON1"), Patient("ANON2"), Patient("ANON1"), Patient("ANON2")], [0, 1, 0, 1]),
    ],
    ids=["empty", "by its wording", "all alike", "other births", "true IDs"],
)
def test_an_id_joins_cases_unless_it_is_a_placeholder_and_then_anatomy_does(patients, numbers):
    cases = {"a": prepared(0, 0), "b": prepared(1, 0), "a again": prepared(0, 1), "c": prepared(2, 0)}
    assert list(group_patients(cases, dict(zip(cases, patients, strict=True)))[0].values()) == numbers


def test_a_later_case_joins_two_earlier_groups():
    cases = {name: PreparedCase([], scan_digest=scan) for name, scan in zip("abcde", "12314", strict=True)}
    cases["e"] = prepared(0, 0)
    patients = {"a": Patient("A"), "b": Patient("B"), "c": Patient("A"), "d": Patient("B")}
    numbers, remarks = group_patients(cases, patients)
    assert list(numbers.values()) == [0, 0, 0, 0, 1]
    assert [remark.partition("ID: ")[2] for remark in remarks] == ["a, c", "b, d"]


def test_heads_under_one_id_train_and_a_repeat_scan_stays_in_its_fold(tmp_path, monkeypatch):
    for person, visit in ((0, 0), (1, 0), (0, 1)):
        volume, masks = scan_of(person, visit)
        write_series(volume.to_image(), tmp_path / f"p{visit}{person}", PatientID="STUDY")
        write(masks[Side.LEFT].to_image(), tmp_path / f"p{visit}{person}" / "Parotid_L.nrrd")
    notes, trained_on, fit = [], [], training.fit_model
    for module in (training, cross_validation):
        monkeypatch.setattr(module, "fit_model", lambda *given: trained_on.append(given[-1]) or fit(*given))
    train(tmp_path, Settings("nlm"), notify=notes.append)
    assert "they are of 2 patients" in notes[0]
    cross_validate(tmp_path, Settings("nlm"), notify=notes.append)
    assert trained_on == [[0, 1, 0], [1], [0, 0]]
