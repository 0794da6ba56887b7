"""Listing an atlas, training on it, and adding a corrected case to it."""

import numpy as np
import SimpleITK as sitk
import slicer
from host import dialogs, user
from scenes import PATIENT, dice, labels_of, lower_half, paint, segment


def listed(panel):
    user.wait_until(lambda: not panel.atlas.busy)
    table = panel.atlas.table
    return [[table.item(row, column).text() for column in range(4)] for row in range(table.rowCount)]


def test_cases_with_problems_come_first(panel, atlas):
    assert not panel.atlas.box.visible
    odd = (atlas / "case2").rename(atlas / "z <b>é")
    (odd / "img.nrrd").write_text("not an image")
    panel.inputs.kind.currentText = "Atlas folder"
    user.click(panel.inputs.atlas.browse_button, atlas)
    broken, good, _ = listed(panel)
    assert panel.atlas.box.visible
    assert broken[:3] == [odd.name, "none", "none"] and broken[3]
    assert "<b>" not in panel.atlas.table.item(0, 0).toolTip()
    assert good[0] == "case0" and float(good[1]) > 10 and not good[3]
    assert panel.atlas.summary.text == "Cases: 3. With problems: 1."

    user.type_path(panel.inputs.atlas, atlas / "absent")
    assert listed(panel) == []
    assert "absent" in panel.atlas.summary.text


def test_an_atlas_and_the_model_saved_from_it_agree(panel, ct, atlas, tmp_path, expected):
    (atlas / "case2" / "img.nrrd").write_text("not an image")
    panel.inputs.kind.currentText = "Atlas folder"
    assert user.run(panel, panel.segment_button) == "Choose the atlas folder"
    user.type_path(panel.inputs.atlas, atlas)
    panel.inputs.options.fields["method"].widget.currentText = "nlm"
    from_atlas = labels_of(segment(panel), ct)
    assert dice(from_atlas == 1, expected == 1) > 0.8
    assert not np.array_equal(from_atlas, expected), "this is not the built-in model"
    assert "case2" in panel.activity.notes.plainText

    assert user.run(panel, panel.atlas.train_button, tmp_path / "ours").startswith("Trained on 2 cases")
    panel.inputs.kind.currentText = "Model file"
    user.click(panel.inputs.model.browse_button, tmp_path / "ours.parotidseg")
    assert np.array_equal(labels_of(segment(panel), ct), from_atlas)


def test_a_corrected_case_joins_the_atlas_once(panel, ct, tmp_path, expected):
    atlas = tmp_path / "clinic"
    atlas.mkdir()
    output = segment(panel)
    user.run(panel, panel.results.add_button, atlas, False)
    assert not list(atlas.iterdir())

    def stored(name):
        (path,) = atlas.glob(f"*/{name}.nrrd")
        return sitk.GetArrayFromImage(sitk.ReadImage(path))

    corrected = lower_half(expected == 1)
    paint(output, "Parotid_L", corrected, ct)
    assert user.run(panel, panel.results.add_button, atlas, True).startswith("Saved as")
    assert panel.inputs.atlas.path == str(atlas)
    assert np.array_equal(stored("img"), slicer.util.arrayFromVolume(ct))
    assert np.array_equal(stored("labels.seg") == 1, corrected)
    assert not any(PATIENT in str(path) or PATIENT.encode() in path.read_bytes() for path in atlas.rglob("*.*"))

    panel.inputs.kind.currentText = "Atlas folder"
    paint(output, "Parotid_L", expected == 1, ct)
    assert "unchanged" in user.run(panel, panel.results.add_button, True, False)
    assert "already holds" in dialogs.questions[-1]
    assert np.array_equal(stored("labels.seg") == 1, corrected)
    assert user.run(panel, panel.results.add_button, True, True).startswith("Saved as")
    assert np.array_equal(stored("labels.seg") == 1, expected == 1)
    assert len(listed(panel)) == 1
