"""The results table follows the clinician's edits."""

import numpy as np
import pytest
import slicer
from host import dialogs, user, widgets
from scenes import lower_half, paint, results, segment, segment_ids

from ParotidSegLib.sides import Side


def measured(mask, ct):
    volume_ml = mask.sum() * np.prod(ct.GetSpacing()) / 1000
    return [f"{volume_ml:.1f} ml", str(round(slicer.util.arrayFromVolume(ct)[mask].mean()))]


def test_edits_show_and_so_does_undoing_them(panel, ct, instant, expected):
    output = segment(panel)
    computed = results(panel)
    paint(output, "Parotid_L", corrected := lower_half(expected == 1), ct)
    output.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert results(panel) == {"Left": [*measured(corrected, ct), "edited"], "Right": computed["Right"]}
    paint(output, "Parotid_L", expected == 1, ct)
    assert results(panel) == computed
    output.GetSegmentation().RemoveSegment("Parotid_R")
    assert results(panel)["Right"] == ["none", "", "removed"]
    user.click_cell(panel.results.table, 1)


def test_edits_of_a_label_map_show(panel, ct, instant, expected):
    output = panel.inputs.output.addNode("vtkMRMLLabelMapVolumeNode")
    segment(panel)
    computed = results(panel)
    slicer.util.arrayFromVolume(output)[lower_half(expected == 2)] = 0
    slicer.util.arrayFromVolumeModified(output)
    left_over = measured((expected == 2) & ~lower_half(expected == 2), ct)
    assert results(panel) == {"Left": computed["Left"], "Right": [*left_over, "edited"]}


def test_the_terminology_dialog_keeps_name_and_colour(panel, ct, instant):
    gland = segment(panel).GetSegmentation().GetSegment("Parotid_L")
    widgets.choose_terminology(gland, "Left parotid gland", (0.5, 0.5, 0.5))
    assert gland.GetName() == "Parotid_L"
    assert np.multiply(gland.GetColor(), 255) == pytest.approx(Side.LEFT.colour)


def test_the_librarys_rule_says_which_segment_is_a_gland(panel, ct, instant, expected):
    output = panel.inputs.output.addNode("vtkMRMLSegmentationNode")
    paint(output, "Lt Parotid", expected == 1, ct)
    paint(output, "Parotid_R_opt", lower_half(expected == 2), ct)
    output.GetSegmentation().GetSegment("Parotid_R_opt").SetTag("TerminologyEntry", Side.RIGHT.terminology)
    assert results(panel) == {"Left": [*measured(expected == 1, ct), "made elsewhere"]}
    segment(panel, True)
    assert "Replace them?" in dialogs.questions[0]
    assert sorted(segment_ids(output)) == ["Parotid_L", "Parotid_R", "Parotid_R_opt"]

    paint(output, "Parotis rechts", expected == 2, ct)
    assert results(panel) == {}
    assert "Several segments could be the right gland" in panel.results.reasons.text


@pytest.mark.parametrize("kind", ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"])
def test_glands_that_are_absent_are_a_result(panel, ct, worker, kind, tmp_path):
    reason = "No gland was found on this side."
    absent = {"volume_ml": 0.0, "mean_hu": None, "confidence": 0.0, "reasons": [reason]}
    glands = [{"side": side.word, **absent} for side in Side]
    sizes = " ".join(map(str, ct.GetImageData().GetDimensions()))
    header = f"NRRD0004\ntype: unsigned char\nsizes: {sizes}\nencoding: gzip\n\n".encode()
    worker(
        f"import gzip; voxels = gzip.compress(bytes({ct.GetImageData().GetNumberOfPoints()}))\n"
        f"open(sys.argv[sys.argv.index('-o') + 1], 'wb').write({header!r} + voxels)\n"
        f"send(result={{'glands': {glands}, 'marks': {{}}}})"
    )
    output = panel.inputs.output.addNode(kind)
    assert segment(panel) is output
    assert "No left or right gland was found" in panel.activity.status.text
    assert results(panel) == {name: ["none", "", "not found"] for name in ("Left", "Right")}
    assert panel.results.reasons.text.count(reason) == 2
    user.click_cell(panel.results.table, 0)
    assert "holds no Parotid_L or Parotid_R" in user.run(panel, panel.results.add_button, tmp_path, True)
