"""The settings: their controls, their reset, and their life beyond a restart and in a saved scene."""

import json

import numpy as np
import slicer
from host import dialogs, user
from scenes import labels_of, segment

from ParotidSegLib.settings import OPTIONS, Settings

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


def test_a_saved_scene_brings_back_choices_and_results(panel, ct, tmp_path, expected):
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
