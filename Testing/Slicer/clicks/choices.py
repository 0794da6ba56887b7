"""The settings: their controls, their reset, and their life beyond a restart and in a saved scene."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import qt
import slicer
from host import dialogs, user
from ParotidSegSlicer.panel import options
from scenes import STORED, labels_of, load_stored_scene, results, segment

from ParotidSegLib.settings import OPTIONS, Option, Settings

CHANGED = Settings(method="nlm", feature=("entropy", "sobel"), neighbours=7, feature_weight=0.125, patch=False)


def change(panel):
    panel.inputs.kind.currentText = "Atlas folder"
    fields = panel.inputs.options.fields
    fields["method"].widget.currentText = "nlm"
    fields["feature"].actions["sobel"].trigger()
    fields["neighbours"].widget.value = 7
    fields["feature_weight"].widget.value = 0.125
    fields["patch"].widget.click()


def test_every_option_has_a_control_with_its_help_and_default(panel):
    assert panel.advanced_box.collapsed
    fields = panel.inputs.options.fields
    assert panel.inputs.options.settings() == Settings()
    for option in OPTIONS:
        assert option.help in fields[option.name].widget.toolTip
        assert not fields[option.name].widget.enabled, "the built-in model carries its own"
    change(panel)
    assert panel.inputs.options.settings() == CHANGED
    for option in OPTIONS:
        assert fields[option.name].widget.enabled == ("nlm" in option.methods)
    panel.advanced_box.collapsed = False
    user.click(panel.inputs.reset_button)
    assert panel.inputs.options.settings() == Settings(method="nlm", feature=CHANGED.feature)


def test_impossible_settings_are_refused_before_the_run(panel, ct, tmp_path):
    change(panel)
    user.type_path(panel.inputs.atlas, tmp_path)
    for name in CHANGED.feature:
        panel.inputs.options.fields["feature"].actions[name].trigger()
    user.click(panel.segment_button)
    assert not panel.activity.busy
    assert "sees no image" in panel.activity.status.text


def test_choices_survive_a_restart(open_panel):
    panel = open_panel()
    change(panel)
    user.type_path(panel.batch.scans, "a, b; é")
    panel.cleanup()
    slicer.mrmlScene.Clear(False)
    panel = open_panel()
    assert panel.inputs.options.settings() == CHANGED
    assert (panel.inputs.kind.currentText, panel.batch.scans.path) == ("Atlas folder", "a, b; é")


def test_choices_of_another_version_fall_back_to_the_defaults(open_panel):
    saved = {"method": "retired", "neighbours": 7, "trees": "many", "unknown": 1}
    slicer.app.userSettings().setValue("ParotidSeg/Choices", json.dumps({"inputs": {"settings": saved}}))
    assert open_panel().inputs.options.settings() == Settings(neighbours=7)


def test_a_saved_scene_brings_back_choices_and_results(panel, ct, instant, tmp_path, expected):
    user.click(panel.inputs.sample_button)  # The chosen CT is not the scene's first.
    name = panel.inputs.ct.currentNode().GetName()
    review = panel.logic.review(segment(panel))
    change(panel)
    user.type_path(panel.batch.scans, 'a: "b"; 100% <é>')
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(False)
    assert not panel.segment_button.enabled
    assert panel.results.table.rowCount == 0
    panel.inputs.options.restore({})

    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    ct, output = panel.inputs.ct.currentNode(), panel.inputs.output.currentNode()
    assert ct.GetName() == name
    assert panel.inputs.options.settings() == CHANGED
    assert panel.batch.scans.path == 'a: "b"; 100% <é>'
    assert panel.logic.review(output) == review
    assert panel.results.table.rowCount == 2
    assert np.array_equal(labels_of(output, ct), expected)
    panel.inputs.kind.currentText = "Built-in model"
    user.click(panel.segment_button)
    assert not dialogs.questions, "saving is not an edit"


def test_only_changed_choices_are_stored(panel):
    change(panel)
    stored = json.loads(slicer.app.userSettings().value("ParotidSeg/Choices"))
    changed = {name: value for name, value in asdict(CHANGED).items() if value != getattr(Settings(), name)}
    assert stored["inputs"] == {"kind": "Atlas folder", "settings": changed | {"feature": list(CHANGED.feature)}}
    assert stored["batch"] == {}
    assert json.loads(panel.logic.getParameterNode().GetParameter("Choices")) == stored


@pytest.fixture
def later_defaults(monkeypatch):
    """A later version, with other defaults for two settings and with one more setting."""
    later = {"neighbours": 15, "trees": 40}
    changed = [replace(option, default=later.get(option.name, option.default)) for option in OPTIONS]
    monkeypatch.setattr(options, "OPTIONS", (*changed, Option("novel", True, "Novel", "A new switch.")))


def shown(panel, *names):
    return [panel.inputs.options.fields[name].get() for name in names]


def test_settings_of_0_1_0_keep_what_was_changed_and_follow_later_defaults(later_defaults, open_panel):
    earlier = qt.QSettings(str(STORED / "Slicer.ini"), qt.QSettings.IniFormat)
    slicer.app.userSettings().setValue("ParotidSeg/Choices", earlier.value("ParotidSeg/Choices"))
    panel = open_panel()
    assert shown(panel, "method", "neighbours", "trees", "novel") == ["nlm", 7, 40, True]
    assert panel.inputs.atlas_in_use == "our atlas"
    assert (panel.batch.scans.path, panel.batch.format.currentText) == ("a, b; é", "mha")
    panel.inputs.options.fields["trees"].widget.value = 12
    assert shown(open_panel(), "trees") == [12], "0.1.0's default, chosen now, is a choice"


def test_a_scene_of_0_1_0_opens_whole(panel, tmp_path):
    """Its left gland was edited."""
    load_stored_scene(tmp_path)
    assert panel.inputs.options.settings() == Settings(method="nlm", neighbours=7)
    assert (panel.inputs.atlas_in_use, panel.batch.format.currentText) == ("our atlas", "mha")
    assert panel.inputs.ct.currentNode().GetName() == "Sample head"
    rows = results(panel)
    assert rows["Right"] == ["33.1 ml", "1", "0.81"]
    assert rows["Left"][2] == "edited" and 10 < float(rows["Left"][0].removesuffix(" ml")) < 25


def test_renaming_or_deleting_other_nodes_changes_no_choice(panel, ct):
    user.click(panel.inputs.sample_button)
    chosen = panel.inputs.ct.currentNode()
    earlier, output = (panel.inputs.output.addNode("vtkMRMLSegmentationNode") for _ in range(2))
    panel.inputs.side.currentText = "left"
    for act in (
        lambda: chosen.SetName("Renamed"),
        lambda: output.SetName("Renamed too"),
        lambda: slicer.mrmlScene.RemoveNode(ct),
        lambda: slicer.mrmlScene.RemoveNode(earlier),
    ):
        act()
        assert panel.inputs.chosen_side == "left"
        assert (panel.inputs.ct.currentNode(), panel.inputs.output.currentNode()) == (chosen, output)


def test_deleting_the_output_does_not_switch_to_another_patient(panel, ct, instant):
    segment(panel)
    user.click(panel.inputs.sample_button)
    chosen = panel.inputs.ct.currentNode()
    slicer.mrmlScene.RemoveNode(segment(panel))
    assert (panel.inputs.ct.currentNode(), panel.inputs.output.currentNode()) == (chosen, None)


def test_a_ct_loaded_before_the_panel_opened_can_be_renamed_too(open_panel):
    ct = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    panel = open_panel()
    panel.inputs.side.currentText = "left"
    ct.SetName("Renamed")
    assert panel.inputs.chosen_side == "left"
