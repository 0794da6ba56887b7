"""The steps of the default method's training, each by what it changes in the model."""

from dataclasses import replace

import numpy as np
import pytest

from ParotidSegLib import Settings
from ParotidSegLib.methods.fusion import method as fusion
from ParotidSegLib.methods.fusion.offset import common_offset, leftward_offset
from ParotidSegLib.methods.layout import layout_fault
from ParotidSegLib.network.reading import Reading
from ParotidSegLib.progress import silent

ALONE = Settings(pretrained=False)


def always(probability):
    """A learner whose networks give one answer, whatever they see."""

    def learner(rows, truth, hidden, rounds):
        return {"0": np.r_[np.zeros((rows.shape[1], 27)), np.full((1, 27), np.log(probability / (1 - probability)))]}

    return learner


@pytest.fixture
def perceptrons_by(monkeypatch):
    """Puts `learner` in place of the second stage's training, and returns the list of what it is given."""

    def replace(learner):
        calls = []

        def fit(rows, labels, subsets, hidden, rounds, progress):
            calls.extend((rows[subset], labels[subset], hidden, rounds) for subset in subsets)
            return [learner(*call) for call in calls]

        monkeypatch.setattr(fusion.perceptron, "fit", fit)
        return calls

    return replace


def trained(examples, space):
    return fusion.train(examples, space, ALONE, silent)


def test_trust_falls_only_well_below_the_median():
    dice = np.array([0.95, 0.8, 0.8, 0.8, 0.8, 0.8, 0.7, 0.64, 0.3])
    np.testing.assert_allclose(fusion.contour_trust(dice), [1] * 7 + [0.5, 0.1])


def test_a_stray_contour_counts_a_tenth_in_both_stages(space, ball, perceptrons_by):
    calls = perceptrons_by(always(0.5))
    learned = trained([*map(ball, range(5)), ball(5, miss_mm=(0, 8, 0))], space)
    assert learned["prototypes/weights"].sum() == pytest.approx(5.1 * (len(space.voxels) // 2), rel=1e-4)
    # The stray is in the last fold, so the last network learns from four good glands, and the first from three and it.
    assert 4 * len(calls[0][0]) / len(calls[2][0]) == pytest.approx(3.1, abs=0.06)


@pytest.mark.parametrize(("answer", "cut"), [(0.3, 0.38), (0.4, 0.44), (0.5, 0.5)])
def test_the_cut_makes_up_for_a_timid_second_stage(space, ball, perceptrons_by, answer, cut):
    """At the contour the votes are a half, so the probability is 0.6 x the answer + 0.4 x 0.5."""
    perceptrons_by(always(answer))
    assert trained(list(map(ball, range(6))), space)["cut"] == pytest.approx(cut, abs=0.021)


def test_nothing_is_learned_or_calibrated_on_a_patients_own_labels(space, ball, perceptrons_by, monkeypatch):
    """Only patient 1 has a contour, so any trace of gland shows where that patient's labels went."""
    examples = [ball(n, mirrored=side, miss_mm=(0, 99 * (n != 1), 0)) for n in range(6) for side in (False, True)]
    monkeypatch.setattr(fusion, "doubtful_voxels", lambda votes: space.sparse_voxels)
    perceptrons_by(lambda rows, truth, *_: {"has seen gland": truth.any()})
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # so that the glands are judged in their order
    judged = []

    def refined(evidence, networks, *_):
        judged.append((evidence.votes.max() > 0.01, any(network["has seen gland"] for network in networks)))
        return evidence.votes

    monkeypatch.setattr(fusion, "_refined", refined)
    trained(examples, space)
    assert judged[2:4] == [(False, False)] * 2
    assert judged[:2] == judged[4:6] == [(True, True)] * 2


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_contours_leftward_offset_is_measured_on_either_side(space, ball, mirrored):
    exact, moved = ball(0, mirrored=mirrored), ball(0, mirrored=mirrored, miss_mm=(0.5, 0, 0))
    offset = leftward_offset(moved, space, exact.gland(space.grid), moved.gland(space.grid))
    assert offset == pytest.approx(0.5 / 2.5, abs=0.05)


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [([0.2] * 4, 0.2), ([0.5, 0.5, -0.3, -0.3], 0), ([0.3, 0.3, 0.1, 0.1], 0.15), ([-1] * 4, -0.3)],
)
def test_the_common_offset_is_shrunk_by_its_doubt_and_bounded(offsets, expected):
    assert common_offset(offsets, np.array([0, 0, 1, 1])) == pytest.approx(expected)


@pytest.mark.parametrize("leftwards", [1, -1])
def test_training_finds_the_offset_that_mirroring_hides(space, ball, perceptrons_by, leftwards):
    perceptrons_by(always(0.001))
    examples = [ball(n, mirrored=side, miss_mm=(0.5 * leftwards, 0, 0)) for n in range(6) for side in (False, True)]
    assert leftwards * trained(examples, space)["offset"] > 0.1


def test_a_large_atlas_trains_larger_networks_and_keeps_no_single_patients_patch(space, ball, monkeypatch):
    monkeypatch.setattr(fusion, "_ROUNDS", (2, 4))
    monkeypatch.setattr(fusion, "_MOST_PATCHES", 12_000)
    learned = trained([ball(n, mirrored=side) for n in range(60) for side in (False, True)], space)
    assert layout_fault(learned, fusion.layout(space, ALONE)) is None
    assert [learned[f"network0/{n}"].shape[1] for n in range(3)] == [192, 64, 27]
    assert learned["blend"] == 0.85
    assert learned["prototypes/patients"].min() >= 5
    assert learned["prototypes/weights"].sum() <= 12_000
    unseen, networks_alone = ball(99), learned | {"blend": np.array(1.0)}
    found = fusion.predictor(networks_alone, space, ALONE)(unseen.region).final > learned["cut"]
    truth = unseen.gland(space.grid) > 0.5
    assert (found != truth).sum() < 0.15 * truth.sum()


def test_a_small_atlas_trains_small_networks(space, ball, perceptrons_by):
    calls = perceptrons_by(always(0.5))
    assert trained(list(map(ball, range(3))), space)["blend"] == 0.6
    assert [call[2:] for call in calls] == [((96, 48), 16)] * 3


def guided(example, space, shift=0):
    """The example as if the network had drawn its contour, `shift` voxels further back."""
    percent = np.rint(100 * np.roll(example.gland(space.grid), shift, axis=1))[..., None].astype(np.uint8)
    return replace(example, region=replace(example.region, reading=Reading(percent, example.region.placed(space.grid))))


def test_the_network_guides_the_result_but_not_the_vote_that_checks_it(space, ball, perceptrons_by):
    perceptrons_by(always(0.5))
    learned = fusion.train([guided(ball(n), space) for n in range(11)], space, Settings(), silent)
    assert learned["prototypes/patients"].min() >= 5
    plain, moved = (fusion.predictor(learned, space, Settings())(guided(ball(99), space, n).region) for n in (0, 2))
    np.testing.assert_array_equal(plain.unguided, moved.unguided)
    centres = [np.argwhere(one.final > 0.5).mean(axis=0) for one in (plain, moved)]
    np.testing.assert_allclose(centres[1] - centres[0], [0, 2, 0], atol=0.3)


def test_the_second_stage_learns_how_a_clinic_departs_from_the_network(space, ball):
    """The contours follow the network's map, one voxel further forward, and not the image."""

    def case(n):
        return guided(ball(n, miss_mm=np.random.default_rng(n).uniform(-3, 3, 3)), space, shift=1)

    learned = fusion.train(list(map(case, range(16))), space, Settings(), silent) | {"blend": np.array(1.0)}
    found = fusion.predictor(learned, space, Settings())(case(99).region).final > 0.5
    truth = case(99).gland(space.grid) > 0.5
    assert (found != truth).sum() < 0.5 * (np.roll(truth, 1, axis=1) != truth).sum()
