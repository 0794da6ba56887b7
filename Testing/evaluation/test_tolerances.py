import re

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from ParotidSegLib import write_report
from ParotidSegLib.evaluation.plots import Axis, bland_altman
from ParotidSegLib.evaluation.results import FolderFacts, Score, Unscored
from ParotidSegLib.evaluation.scoring import Evaluation
from ParotidSegLib.evaluation.statistics import estimate
from ParotidSegLib.evaluation.tolerances import read_tolerances


def evaluation(builtin, *tolerances):
    """Our model has a dose for one gland only, and the vendor lacks a gland."""
    measured = {
        "ours": [{"dice": 0.75, "volume_error_ml": -3, "dose_error_gy": 0}, {"dice": 0.875, "volume_error_ml": 1}],
        "older": [{"dice": 0.875, "volume_error_ml": 2}, {"dice": 0.875, "volume_error_ml": 2}],
        "vendor": [{"dice": 0.1, "volume_error_ml": 9}],
    }
    return Evaluation(
        [Score(name, f"p{case}", "left", one) for name, rows in measured.items() for case, one in enumerate(rows)],
        missing=[Unscored("p1", "left", "absent", "vendor")],
        models={"ours": builtin},
        folders={"older": FolderFacts(), "vendor": FolderFacts()},
        tolerances=read_tolerances(tolerances, 3),
    )


@pytest.mark.parametrize(
    ("tolerance", "outcomes"),
    [
        ("dice=0.8125", ["pass"]),
        (" Mean: Dice = .82", ["fail"]),
        ("worst:dice=0.75", ["pass"]),
        ("worst:dice=0.76", ["fail"]),
        ("volume_error_ml=1", ["pass"]),
        ("volume-error-ml=0.9", ["fail"]),
        ("worst:volume_error_ml=2", ["fail"]),
        ("dose_error_gy=5", ["not judged"]),
        ("hausdorff_mm=100", ["not judged"]),
        ("loss:dice=0.07", ["pass", "not judged"]),
        ("loss:dice=0.06", ["fail", "not judged"]),
        ("loss:volume_error_ml=0", ["pass", "not judged"]),
    ],
)
def test_a_tolerance_passes_only_if_it_is_met_on_every_gland(builtin, tolerance, outcomes):
    verdict = evaluation(builtin, tolerance).verdict
    assert [check.outcome for check in verdict.checks] == ["pass", *outcomes]
    assert verdict.passed is (outcomes == ["pass"])


def test_every_model_is_judged_and_contours_only_where_there_is_none(builtin):
    found = evaluation(builtin, "dice=0.05")
    assert found.verdict.passed
    found.models = {}
    found.folders["ours"] = FolderFacts()
    assert {check.setting for check in found.verdict.checks if check.outcome != "pass"} == {"vendor"}
    found = evaluation(builtin, "dice=0.85")
    found.models, found.folders = {"older": builtin, "ours": builtin}, {}
    assert found.verdict.words.startswith("Fail: older meets the tolerances; ours does not")


def test_a_failed_gland_is_no_pass_whatever_the_mean(builtin):
    found = evaluation(builtin, "dice=0.1")
    found.scores[0] = Score("ours", "p0", "left", {"dice": 0}, "no gland found")
    assert [check.outcome for check in found.verdict.checks] == ["fail", "pass"]


def test_a_figure_that_fails_is_not_rounded_to_the_limit():
    (tolerance,) = read_tolerances(["dice=0.8"], 1)
    assert [tolerance.shown(value) for value in (0.79996, 0.80004)] == ["0.79996", "0.800"]


@pytest.mark.parametrize("patients", [2, 9])
def test_the_interval_is_students_over_patients(patients):
    levels = np.random.default_rng(0).normal(0.02, 0.05, patients)
    numbers = {f"{patient}{scan}": patient for patient in range(patients) for scan in "ab"}
    values = {(case, side): levels[patient] for case, patient in numbers.items() for side in ("left", "right")}
    found, expected = estimate(values, numbers), ttest_1samp(levels, 0)
    assert (*found.interval, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    assert estimate(values, dict.fromkeys(numbers, 0)).interval is None


def test_a_bland_altman_plot_draws_each_gland_where_its_axes_say(tmp_path):
    volumes = [{"dice": 0.8, "volume_ml": ours, "reference_ml": 20} for ours in (20, 22, 24)]
    found = Evaluation([Score("<b>$x", f"p{case}", "left", one) for case, one in enumerate(volumes)])
    (plot,) = bland_altman(found, "volume_ml", "reference_ml")
    assert [plot["bias"], *plot["limits"]] == pytest.approx([2, 2 - 3.92, 2 + 3.92])
    assert [(axis.ticks[0], axis.ticks[-1]) for axis in (plot["x"], plot["y"])] == [(20, 22), (-2, 6)]
    page = write_report(found, tmp_path).read_text(encoding="utf-8")
    assert re.findall(r'cx="(.*?)%" cy="(.*?)%"', page) == [("0.0", "75.0"), ("50.0", "50.0"), ("100.0", "25.0")]
    assert "<b>$x" not in page


@pytest.mark.parametrize("values", [(0, 0), (1, 1), (0.8123, 0.8124), (-3.2, 1400), (0.7, 0.9)])
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.holding(values)
    assert all(0 <= axis(value) <= 100 for value in values) and 2 <= len(axis.ticks) <= 9


def test_rounding_fails_no_tolerance_and_shows_no_sign(tmp_path):
    errors_gy = {"ours": 3e-14, "older": 0}
    found = Evaluation(
        [Score(name, "p", "left", {"dice": 1, "abs_dose_error_gy": gy}) for name, gy in errors_gy.items()],
        folders={name: FolderFacts() for name in errors_gy},
        tolerances=read_tolerances(["loss:abs_dose_error_gy=0", "worst:abs_dose_error_gy=0"], 2),
    )
    assert found.verdict.passed
    assert ">-0.00" not in write_report(found, tmp_path).read_text(encoding="utf-8")
