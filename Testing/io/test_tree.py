"""Any heap of DICOM is sorted into series, each with what refers to it."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

from ParotidSegLib.errors import ParotidSegError
from ParotidSegLib.io.scan import dicom_headers, scan_among
from ParotidSegLib.io.tree import Tree
from ParotidSegLib.people import Giveaways, Person, identities
from Testing.synthetic.archive import dose, plan, tiny, write_export, zipped
from Testing.synthetic.dicom import compress, merge_frames, save, structure_set, write_series
from Testing.synthetic.volumes import phantom, voxels


def hu(scan):
    return scan_among(scan.files, dicom_headers(scan.files), Path("source")).volume.array


def test_every_file_of_a_shuffled_export_finds_its_series(tmp_path):
    export = write_export(tmp_path, 4, 3, lambda *_: tiny())
    tree = Tree(tmp_path)
    assert len(tree.scans) == 12
    assert {scan.first.series_uid: scan.person.id for scan in tree.scans} == export.patient_of
    for scan in tree.scans:
        planned = int(scan.first.series_uid in export.planned)
        assert (scan.count, len(scan.contours), len(scan.related), len(scan.doses)) == (3, *[planned] * 3)
    assert sorted(one.why_no_scan.split()[8].rstrip(",") for one in tree.other_series) == sorted(["MR", "PT", "CT"] * 4)
    assert (tree.orphans, tree.faults, tree.not_dicom) == ({}, {}, set())


def test_a_name_with_empty_parts_at_its_end_is_the_same_name(ct, tmp_path):
    for item in write_series(ct, tmp_path, PatientName="Roe^Jane")[::2]:
        item.PatientName = "Roe^Jane^^^"
        save(item, item.filename)
    assert np.array_equal(hu(*Tree(tmp_path).scans), voxels(ct))


def test_ten_times_the_files_take_ten_times_the_calls(tmp_path):
    def calls(patients):
        write_export(tmp_path / str(patients), patients, 5, lambda *_: tiny())
        made = []
        Tree(tmp_path / "1")
        sys.setprofile(lambda *_: made.append(None))
        try:
            Tree(tmp_path / str(patients))
        finally:
            sys.setprofile(None)
        return len(made)

    assert 11 * calls(1) > calls(10)


@pytest.mark.skipif(sys.platform != "linux", reason="counts by /proc")
@pytest.mark.parametrize("packed", [False, True])
def test_only_headers_are_read(tmp_path, packed):
    write_series(phantom()[0][:, :, :4], tmp_path / "p")
    for path in (tmp_path / "p").iterdir():
        item = pydicom.dcmread(path)
        item.PixelData = os.urandom(1_000_000)
        item.save_as(path)
    if packed:
        zipped(tmp_path / "p")

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    Tree(tmp_path)
    before = bytes_read()
    assert Tree(tmp_path).scans[0].count == 4
    assert bytes_read() - before < 400_000


def test_a_dose_follows_its_plan_and_else_a_frame_that_only_one_series_has(tmp_path):
    shared = {"FrameOfReferenceUID": "1.2.3", "PatientID": "1"}
    phases = [write_series(tiny(), tmp_path / name, **shared) for name in ("inhale", "exhale")]
    lone, gone = write_series(tiny(), tmp_path / "lone"), write_series(tiny(), tmp_path / "gone")
    shutil.rmtree(tmp_path / "gone")
    gone[0].FrameOfReferenceUID = lone[0].FrameOfReferenceUID
    exhale_set, gone_set = structure_set(phases[1], {}), structure_set(gone, {})
    exhale_plan, gone_plan = plan(exhale_set), plan(gone_set)
    objects = {
        "inhale/set": exhale_set,
        "lone/plan": exhale_plan,
        "inhale/planned": (planned := dose(phases[1][0], exhale_plan)),
        "more/copy": planned,
        "inhale/either": dose(phases[0][0]),
        "more/plan missing": dose(lone[0], plan(exhale_set)),
        "lone/other set": gone_set,
        "lone/other plan": gone_plan,
        "lone/other dose": dose(gone[0], gone_plan),
    }
    for name, item in objects.items():
        save(item, tmp_path / name)
    tree = Tree(tmp_path)
    found = {scan.first.path.parent.name: [path.name for path in scan.contours + scan.doses] for scan in tree.scans}
    assert found == {"exhale": ["set", "planned"], "inhale": [], "lone": ["plan missing"]}
    assert {path.name for path in tree.orphans} == {"either", "other set", "other plan", "other dose"}
    assert "fits 2 CT series" in tree.orphans[tmp_path / "inhale/either"]
    assert tree.doses(tmp_path / "lone", tree.scans[2]) == (tmp_path / "more/plan missing",)
    assert "refers to no CT found" in tree.dose_fault(tree.scans[2])


@pytest.mark.parametrize("alike", [{"StudyInstanceUID": "1.2"}, {}])
def test_different_scans_under_one_uid_stay_apart_and_copies_do_not(tmp_path, alike):
    for seed, name in ((0, "a"), (1, "b")):
        series = write_series(phantom(seed)[0], tmp_path / name, SeriesInstanceUID="1.3", PatientID="", **alike)
        save(structure_set(series, {}), tmp_path / name / "RS.dcm")
    shutil.copytree(tmp_path / "a", tmp_path / "c")
    compress(tmp_path / "c" / "CT0003.dcm", uid.RLELossless)
    first, second = Tree(tmp_path).scans
    assert first.name != second.name
    assert [path.parent.name for path in first.contours + second.contours] == ["a", "c", "b"]
    assert np.array_equal(hu(first), voxels(phantom(0)[0]))
    assert np.array_equal(hu(second), voxels(phantom(1)[0]))


@pytest.mark.parametrize("form", ["plain", "stored", "compressed", "multi-frame"])
def test_a_zip_file_gives_the_same_voxels_and_leaves_nothing_behind(ct, tmp_path, monkeypatch, form):
    series = write_series(ct, tmp_path / "tree" / "p")
    if form == "multi-frame":
        merge_frames(series, tmp_path / "tree" / "p" / "all")
    for item in series[:2] if form == "compressed" else []:
        compress(item.filename, uid.RLELossless)
    zipped(tmp_path / "tree" / "p", zipfile.ZIP_STORED if form == "stored" else zipfile.ZIP_DEFLATED)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    assert np.array_equal(hu(*Tree(tmp_path / "tree").scans), voxels(ct))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["p.zip", "temp", "tree"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_names_inside_a_zip_file_do_not_matter(ct, tmp_path):
    names = ["../up", "/root", "C:\\DICOM\\NUL", "same", "same", "患者/é"]
    (tmp_path / "tree").mkdir()
    with zipfile.ZipFile(tmp_path / "tree" / "p.ZIP", "w") as archive:
        for index, item in enumerate(write_series(ct, tmp_path / "p")):
            archive.writestr(names[index % len(names)], item.filename.read_bytes())
        archive.writestr("__MACOSX/._same.dcm", "resource fork")
    tree = Tree(tmp_path / "tree")
    assert np.array_equal(hu(*tree.scans), voxels(ct))
    assert (tree.faults, sorted(path.name for path in tmp_path.iterdir())) == ({}, ["p", "tree"])


@pytest.mark.parametrize(
    ("offset", "value", "words"), [(8, 1, "password"), (10, 9, "compression"), (27, 0x70, "size"), (0, 0, "corrupt")]
)
def test_a_zip_file_that_cannot_be_read_is_one_fault_with_its_cause(tmp_path, offset, value, words):
    write_series(tiny(), tmp_path / "p")
    first, *entries = (path := zipped(tmp_path / "p")).read_bytes().split(b"PK\1\2")
    entries = [bytearray(b"PK\1\2" + entry) for entry in entries]
    for entry in entries:
        entry[offset] = value
    path.write_bytes(first + b"".join(entries))
    tree = Tree(tmp_path)
    assert (tree.scans, list(tree.faults)) == ([], [path])
    assert words in tree.faults[path]


def test_pixels_that_a_zip_file_has_wrong_are_refused(ct, tmp_path):
    series = write_series(phantom()[0][:, :, :3], tmp_path / "p")
    for item in series:
        item.DataSetTrailingPadding = bytes(50_000)
        save(item, item.filename)
    path = zipped(tmp_path / "p", zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(series[1].PixelData, series[1].PixelData[::-1]))
    with pytest.raises(ParotidSegError, match="corrupt"):
        hu(*Tree(tmp_path).scans)


@pytest.mark.parametrize(
    ("people", "groups"),
    [
        ([Person("17", "Roe^Jane", "19500101", "F"), Person("17", "ROE^JANE^^"), Person("18", "Roe^Jane")], [0, 0, 2]),
        ([Person(""), Person(""), Person("ANON", "Anonymous"), Person("ANON", "Anonymous")], [0, 1, 2, 3]),
        ([Person("TRIAL", "A^B"), Person("TRIAL", "C^D"), Person("TRIAL", "A^B")], [0, 1, 0]),
        ([Person("5", "", "19500101"), Person("5", "", "19610101"), Person("5")], [0, 1, 2]),
        ([Person("5", "A^B", issuer="North"), Person("5", "A^B", issuer="South")], [0, 1]),
        (
            [Person("0", "Roe^Jane", "19500101"), Person("0", "Roe^Jane", "19500101"), Person("0", "Roe^Jane")],
            [0, 0, 2],
        ),
    ],
)
def test_scans_are_of_one_patient_only_where_the_headers_show_it(people, groups):
    found = identities(people, range(len(people)))
    assert [found.index(one) for one in found] == groups


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("MUELLER neck 3mm", "* neck 3mm"),
        ("müllerZoe_wk2", "*_wk2"),
        ("Li, parotid outline", "*, parotid outline"),
        ("mrn4455667 A88213 plan", "* * plan"),
        ("44-55-667 H&N", "*"),
        ("old ID 99887766", "old ID *"),
        ("Head 2.0 B31s", "Head 2.0 B31s"),
    ],
)
def test_a_description_loses_the_patient_and_keeps_the_rest(text, shown):
    assert Giveaways([Person("ID-4455667", "Müller^Zoë^Li")], ["A88213"]).hidden_in(text) == shown
