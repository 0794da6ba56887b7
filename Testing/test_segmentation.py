from itertools import cycle, permutations, product
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ParotidSegLib import Cancelled, ParotidSegError, Side, load_model, read_scan, segment
from ParotidSegLib.alignment.template import GLAND_CENTRE
from ParotidSegLib.volume import Volume
from Testing.synthetic.artefacts import outside_skin, with_bolus, with_streaks
from Testing.synthetic.dicom import write_series
from Testing.synthetic.disease import cut_through, with_mass
from Testing.synthetic.heads import gland_dice, head, masks_of, volume_of
from Testing.synthetic.volumes import geometry, on_grid


@pytest.fixture(scope="module")
def case():
    return head(9)


@pytest.fixture(scope="module")
def result(case, builtin):
    return segment(case[0], builtin)


def test_each_gland_has_its_side_its_grid_and_its_figures(case, result):
    image, masks = case
    assert geometry(result.labels) == geometry(image)
    assert min(gland_dice(result.labels, masks)) > 0.75
    labels, hu = volume_of(result.labels), volume_of(image).array
    assert labels.grid.points(labels.array == 1)[:, 0].min() > 0
    for side, gland in result.glands.items():
        assert gland.volume_ml == pytest.approx((labels.array == side).sum() * 3.5 * 3.5 * 2.5 / 1000, abs=0.01)
        assert gland.mean_hu == pytest.approx(hu[labels.array == side].mean(), abs=0.06)
        assert gland.reasons == []


def test_every_axis_order_and_flip_gives_the_same_labels(case, builtin, result):
    expected = volume_of(result.labels).array
    for order, flips in zip(cycle(permutations(range(3))), product([False, True], repeat=3)):
        turned = sitk.Flip(sitk.PermuteAxes(case[0], order), flips)
        labels = segment(turned, builtin).labels
        assert geometry(labels) == geometry(turned)
        assert (volume_of(labels).upright().array != expected).sum() <= 2


def test_one_side_is_the_same_as_with_both(case, builtin, result):
    alone, both = segment(case[0], builtin, sides=[Side.RIGHT]), volume_of(result.labels).array
    assert list(alone.glands) == [Side.RIGHT]
    np.testing.assert_array_equal(volume_of(alone.labels).array, both * (both == 2))


def test_the_probability_lies_where_the_labels_do(result, builtin):
    labels = volume_of(result.labels)
    likely = result.probability().resampled(labels.grid, outside=0, order=0) > builtin.cut
    assert (likely != (labels.array > 0)).sum() < 0.03 * likely.sum()


@pytest.mark.parametrize("box", [np.s_[:, 27:, :], np.s_[14:43, 26:46, 6:59]], ids=["no face", "glands alone"])
def test_a_field_of_view_that_cuts_the_head_gives_the_same_glands(case, builtin, result, box):
    labels = segment(volume_of(case[0])[box].to_image(), builtin).labels
    assert min(gland_dice(on_grid(labels, result.labels), masks_of(result.labels))) > 0.9


def test_a_gland_outside_the_scan_is_reported_missing(case, builtin):
    glands = segment(volume_of(case[0])[:, :, :35].to_image(), builtin).glands
    assert glands[Side.LEFT].volume_ml == 0
    assert glands[Side.LEFT].reasons[0].startswith("No gland was found on this side")
    assert glands[Side.RIGHT].volume_ml > 15


def test_progress_rises_and_can_cancel(case, builtin):
    seen = []

    def progress(fraction, step):
        seen.append(fraction)
        if "Reviewing" in step:
            raise Cancelled

    with pytest.raises(Cancelled):
        segment(case[0], builtin, progress=progress)
    assert seen == sorted(set(seen))
    assert len(seen) > 2


def test_a_wide_gap_is_refused_at_the_glands_only(case, builtin, tmp_path):
    write_series(case[0], tmp_path / "at", slices=[n for n in range(47) if not 24 < n < 31])
    write_series(case[0], tmp_path / "below", slices=[n for n in range(47) if not 1 < n < 8])
    with pytest.raises(ParotidSegError, match="slices are missing at the left gland"):
        segment(read_scan(tmp_path / "at"), builtin)
    assert segment(read_scan(tmp_path / "below"), builtin).glands[Side.LEFT].volume_ml > 15


def replaced_gland(scan, mask, hu):
    return scan.holding(np.where(ndimage.binary_dilation(mask) & (scan.array > -200), hu + scan.array // 4, scan.array))


@pytest.mark.parametrize("stored", [None, "fusion", "nlm", "forest"])
def test_no_method_draws_a_removed_gland_or_draws_in_bolus(case, builtin, stored):
    model = load_model(Path(__file__).parent / f"stored/format1-{stored}.parotidseg") if stored else builtin
    scan = replaced_gland(volume_of(case[0]), volume_of(case[1][Side.LEFT]).array, -105)
    result = segment(with_bolus(scan, [GLAND_CENTRE * [-1, 1, 1]], 12, -20).to_image(), model)
    labels = volume_of(result.labels).array
    assert np.unique(labels).tolist() == [0, Side.RIGHT]
    assert "may have been removed" in result.glands[Side.LEFT].reasons[0]
    assert not labels[outside_skin(scan)].any()


def test_a_network_that_sees_neither_gland_overrules_only_its_own_model(case, builtin):
    both = sum(volume_of(mask).array for mask in case[1].values())
    image = replaced_gland(volume_of(case[0]), both, -105).to_image()
    with pytest.raises(ParotidSegError, match="no parotid gland found"):
        segment(image, builtin)
    for gland in segment(image, load_model(Path(__file__).parent / "stored/format1-nlm.parotidseg")).glands.values():
        assert gland.volume_ml > 0
        assert any("in doubt" in reason for reason in gland.reasons)


def scrambled_left_side(scan, _):
    array = scan.array.copy()
    left = array[:, :, 39:]
    blotches = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=left.shape), 1.5)
    left[left > -200] = np.where(blotches > 1.5 * blotches.std(), 600, np.minimum(left, 40))[left > -200]
    return scan.holding(array)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda scan, _: scan[:32, :, :], "scan ends inside"),
        (lambda scan, _: with_streaks(scan, np.zeros(3), 0), "dental metal"),
        (lambda scan, _: with_bolus(scan, [GLAND_CENTRE], 10, 0), "Bolus"),
        (lambda scan, mask: replaced_gland(scan, mask, 55), "tissue"),
        (lambda scan, mask: with_mass(scan, mask > 0, 0), "A mass"),
        (lambda scan, mask: cut_through(scan, mask > 0, "round", 0), "field of view"),
        (scrambled_left_side, "alignment is weak"),
        (lambda scan, _: Volume(scan.array, scan.grid.moved(np.diag([1.45, 1.45, 1.45, 1]))), "unusually large"),
    ],
)
def test_reasons_to_look_twice(case, builtin, result, spoil, reason):
    spoiled = spoil(volume_of(case[0]), volume_of(case[1][Side.LEFT]).array)
    gland = segment(spoiled.to_image(), builtin).glands[Side.LEFT]
    assert any(reason in text for text in gland.reasons), gland
    if reason not in ("Bolus", "unusually large"):  # which are no sign of a poor contour
        assert gland.confidence < result.glands[Side.LEFT].confidence
