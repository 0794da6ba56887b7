"""An atlas may be any tree of DICOM: each contoured series is a case, wherever its contours lie."""

import shutil

import numpy as np
import pytest

from ParotidSegLib.atlas.folder import list_atlas
from ParotidSegLib.atlas.reading import read_case
from ParotidSegLib.batch.folder import list_batch
from ParotidSegLib.sides import Side
from Testing.synthetic.archive import dose, zipped
from Testing.synthetic.atlas import write, write_case
from Testing.synthetic.dicom import outlines, save, structure_set, write_series
from Testing.synthetic.heads import head
from Testing.synthetic.reports import files_holding, rows
from Testing.synthetic.volumes import phantom, voxels, whole_masks

JANE = {"PatientID": "4455667", "PatientName": "Roe^Jane"}


def contoured(seed, folder, structures, make=phantom, **tags):
    image, masks = make(seed)
    series = write_series(image, folder, position=None, name=f"{seed}.{{}}", **tags)
    save(structure_set(series, {side.structure_name: outlines(mask) for side, mask in masks.items()}), structures)
    return series


def seeds(listing):
    """Which phantom each case is, once it is seen to have its own glands."""
    found = {}
    for case in listing.cases:
        content = read_case(case)
        seed = next(n for n in range(4) if np.array_equal(content.scan.volume.array, voxels(phantom(n)[0])))
        assert all(np.array_equal(voxels(whole_masks(content)[side]), voxels(phantom(seed)[1][side])) for side in Side)
        found[seed] = case
    assert len(found) == len(listing.cases)
    return found


def test_contours_and_doses_in_the_wrong_folder_go_to_their_series(tmp_path):
    first = contoured(0, tmp_path / "p0", tmp_path / "p1" / "RS0")
    contoured(1, tmp_path / "p1", tmp_path / "sets" / "RS1")
    save(dose(first[0]), tmp_path / "RD")
    listing = list_atlas(tmp_path)
    assert {seed: (case.name, len(case.doses)) for seed, case in seeds(listing).items()} == {0: ("p0", 1), 1: ("p1", 0)}
    assert listing.passed_over == []


def test_each_contoured_series_of_a_dump_is_a_case_with_the_name_that_a_batch_gives_it(tmp_path):
    for seed, folder in enumerate(["Roe", "Roe", "burned", "."]):
        contoured(seed, tmp_path / folder, tmp_path / "burned" / f"RS{seed}", **JANE)
    (tmp_path / "3.5").rename(tmp_path / "Roe" / "3.5")
    zipped(tmp_path / "burned")
    write_series(phantom(5)[0], tmp_path / "week 2", **JANE)
    write_series(phantom(5)[0], tmp_path / "Roe" / "MR", Modality="MR")
    listing = list_atlas(tmp_path)
    assert set(seeds(listing)) == {0, 1, 2, 3}
    assert {case.name for case in listing.cases} < {case.name for case in list_batch(tmp_path).cases}
    assert sorted(line.rpartition(" ")[2] for line in listing.passed_over) == ["MR", "it"]


def test_a_folder_with_one_contoured_series_keeps_its_name_and_lists_the_other(tmp_path):
    contoured(0, tmp_path / "p0" / "plan", tmp_path / "p0" / "RS")
    later = write_series(phantom(1)[0], tmp_path / "p0" / "later")
    save(structure_set(later, {}), tmp_path / "p0" / "empty")
    listing = list_atlas(tmp_path)
    assert seeds(listing)[0].name == "p0"
    assert ["no contours refer" in line for line in listing.passed_over] == [True]


def test_a_copy_of_a_scan_keeps_the_contours_beside_it(tmp_path):
    series = contoured(0, tmp_path / "a", tmp_path / "a" / "RS")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    save(structure_set(series, {"Parotid_L": outlines(phantom()[1][Side.LEFT])[1:]}), tmp_path / "b" / "RS")
    assert [len(read_case(case).glands) for case in list_atlas(tmp_path).cases] == [2, 1]


@pytest.mark.parametrize("others", [0, 1])
def test_a_dose_image_is_no_case(ct, masks, tmp_path, others):
    for number in range(1 + others):
        write_case("flat-masks", ct, masks, tmp_path, f"p{number}")
    write((ct + 2000) / 50, tmp_path / "p0_dose.nrrd")
    listing = list_atlas(tmp_path)
    assert [case.doses for case in listing.cases] == [(tmp_path / "p0_dose.nrrd",), *[()] * others]
    assert listing.passed_over == []


def test_a_patients_folder_that_cannot_be_used_is_not_named_in_a_report(tmp_path, command):
    contoured(0, tmp_path / "in" / "p0", tmp_path / "in" / "p0" / "RS", head)
    write_series(phantom()[0], tmp_path / "in" / "Roe MR", Modality="MR", **JANE)
    for item in contoured(1, tmp_path / "in" / "Roe" / "CT", tmp_path / "in" / "Roe" / "CT" / "RS", **JANE)[:5]:
        item.PixelSpacing = [9, 9]
        save(item, item.filename)
    assert "Roe MR" in command("evaluate", tmp_path / "in", "-o", tmp_path / "out")[2]
    assert files_holding("Roe", tmp_path / "out") == []
    assert files_holding("ct-", tmp_path / "out")


def test_evaluate_scores_an_export_without_naming_the_patient(tmp_path, command):
    contoured(0, tmp_path / "in" / "Roe_4455667", tmp_path / "in" / "Roe_4455667" / "RS", head, **JANE)
    contoured(1, tmp_path / "in" / "Roe again", tmp_path / "in" / "4455667.dcm", head, **JANE)
    zipped(tmp_path / "in" / "Roe again")
    write_series(phantom()[0], tmp_path / "in" / "Roe MR", Modality="MR", **JANE)
    assert command("evaluate", tmp_path / "in", "-o", tmp_path / "out")[0] == 0
    assert [float(row["dice"]) > 0.6 for row in rows(tmp_path / "out" / "scores.csv")] == [True] * 4
    assert files_holding("Roe", tmp_path / "out") + files_holding("4455667", tmp_path / "out") == []
    assert "Roe_4455667" in command("check-atlas", tmp_path / "in")[1]
