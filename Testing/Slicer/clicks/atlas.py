"""Listing an atlas, training on it, and adding a corrected case to it."""

import numpy as np
import SimpleITK as sitk
import slicer
from host import dialogs, pictures, user
from host.pythonqt import to_pyqt
from scenes import PATIENT, dice, labels_of, paint, segment, table_rows


def listed(panel):
    user.wait_until(lambda: not panel.atlas.busy)
    return table_rows(panel.atlas.table)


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


def test_a_corrected_case_joins_the_atlas_once(panel, ct, instant, tmp_path, expected):
    atlas = tmp_path / "clinic"
    atlas.mkdir()
    output = segment(panel)
    user.run(panel, panel.results.add_button, atlas, False)
    assert not list(atlas.iterdir())

    def stored(name):
        (path,) = atlas.glob(f"*/{name}.nrrd")
        return sitk.GetArrayFromImage(sitk.ReadImage(path))

    corrected = (expected == 1) & np.roll(expected == 1, 1, axis=0)
    paint(output, "Parotid_L", corrected, ct)
    message = user.run(panel, panel.results.add_button, atlas, True, False)
    assert "ParotidSeg drew Parotid_R, and" in dialogs.questions[-1]
    assert "with Parotid_L (corrected)." in message and "The right gland was left out" in message
    assert "unedited" in panel.activity.notes.plainText
    assert panel.inputs.atlas.path == str(atlas)
    assert np.array_equal(stored("img"), slicer.util.arrayFromVolume(ct))
    assert np.array_equal(stored("labels.seg"), corrected)
    assert not any(PATIENT in str(path) or PATIENT.encode() in path.read_bytes() for path in atlas.rglob("*.*"))

    panel.inputs.kind.currentText = "Atlas folder"
    paint(output, "Parotid_L", expected == 1, ct)
    assert user.run(panel, panel.results.add_button, True, False).startswith("Nothing was added")
    assert "unchanged" in user.run(panel, panel.results.add_button, True, True, False)
    assert "already holds" in dialogs.questions[-1]
    assert np.array_equal(stored("labels.seg") == 1, corrected)
    assert user.run(panel, panel.results.add_button, True, True, True).startswith("Saved as")
    assert np.array_equal(stored("labels.seg"), expected)
    assert len(listed(panel)) == 1


def test_long_texts_leave_the_table_readable(panel, worker, tmp_path):
    problems = [f"cannot read \\\\server\\{'folder_' * 30}: " + "the file ends too early; " * 20, "no left gland"]
    case = {"name": "name_" * 30, "left_ml": 20.0, "right_ml": None, "problems": problems}
    worker(f"send(result={{'cases': {[case] * 3}, 'passed_over': ['notes.txt is no case']}})")
    panel.inputs.kind.currentText = "Atlas folder"
    user.type_path(panel.inputs.atlas, tmp_path)
    slicer.app.processEvents()
    narrowest = panel.parent.minimumSizeHint.width()
    assert len(listed(panel)) == 3
    panel.activity.say(problems[0])
    pictures.panel_picture(panel, width=narrowest)
    table = to_pyqt(panel.atlas.table)
    assert panel.parent.minimumSizeHint.width() <= narrowest
    assert table.horizontalHeader().length() <= table.viewport().width() and table.columnWidth(3) > 80
    assert table.verticalHeader().length() <= table.viewport().height(), "all three cases are in view"
    assert "notes.txt is no case" in panel.atlas.details.plainText
    user.click_cell(panel.atlas.table, 2)
    assert panel.atlas.details.visible
    assert panel.atlas.details.plainText.splitlines() == [case["name"], *problems]
