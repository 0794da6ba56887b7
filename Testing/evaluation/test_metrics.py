import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import ttest_1samp

from ParotidSegLib.evaluation.metrics import agreement
from Testing.Benchmarks.paired import paired_difference

SPACING_MM = np.array([2.5, 1.0, 1.5])


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_agree_with_medpy(seed):
    from medpy.metric import binary

    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 12, 25, 19)), (0.6, 2, 2, 2))
    ours, theirs = noise > np.percentile(noise, 75)
    pairs = (ours, theirs, SPACING_MM), (theirs, ours, SPACING_MM)
    distances = np.concatenate([getattr(binary, "__surface_distances")(*pair) for pair in pairs])
    assert agreement(*pairs[0]) == pytest.approx(
        {
            "dice": binary.dc(ours, theirs),
            "surface_dice": (distances <= 2.85).mean(),
            "hausdorff_mm": binary.hd(*pairs[0]),
            "hausdorff95_mm": binary.hd95(*pairs[0]),
            "modified_hausdorff_mm": max(binary.asd(*pair) for pair in pairs),
            "mean_surface_mm": binary.assd(*pairs[0]),
        }
    )


def test_an_empty_result_scores_zero():
    assert agreement(np.zeros((3, 4, 5), bool), np.ones((3, 4, 5), bool), SPACING_MM) == {"dice": 0, "surface_dice": 0}


def test_two_alike_glands_count_as_one_case():
    gains = np.random.default_rng(0).normal(0.02, 0.03, 60)
    first = {(str(case), side): gain for case, gain in enumerate(gains) for side in ("left", "right")}
    difference = paired_difference(first, dict.fromkeys(first, 0.0))
    assert (difference.pairs, difference.mean) == (120, pytest.approx(gains.mean()))
    assert (difference.low, difference.high) == pytest.approx(ttest_1samp(gains, 0).confidence_interval(), abs=6e-4)
    assert difference.p < 0.001
