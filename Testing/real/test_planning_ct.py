"""A real 1 mm planning CT. It has no contours, so results are compared with the one on the clean series."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ParotidSegLib import ParotidSegError, read_scan, segment
from ParotidSegLib.alignment.head import pose
from ParotidSegLib.volume import Grid, Volume, translation
from Testing.synthetic.artefacts import outside_skin, with_bolus, with_streaks
from Testing.synthetic.dicom import write_series
from Testing.synthetic.heads import gland_dice, masks_of, volume_of
from Testing.synthetic.volumes import on_grid


@pytest.fixture(scope="module")
def scan(planning):
    return volume_of(planning.image)


@pytest.fixture(scope="module")
def centres(planning_result):
    return [mask.grid.points(mask.array).mean(axis=0) for mask in planning_result.masks.values()]


@pytest.fixture(scope="module")
def air(scan):
    return outside_skin(scan)


def agreement(labels, clean):
    return min(gland_dice(on_grid(labels, clean.labels), masks_of(clean.labels)))


def test_the_contour_is_smooth_and_holds_only_soft_tissue(scan, planning_result):
    for mask in planning_result.masks.values():
        hu = scan.resampled(mask.grid, order=0)[mask.array]
        assert -250 <= hu.min() < hu.max() <= 250
        smoothed = ndimage.gaussian_filter(mask.array.astype(float), (0, 1.5, 1.5)) > 0.5
        assert (smoothed != mask.array).sum() < 0.02 * mask.array.sum()
        assert 15 < mask.array.sum() * mask.grid.voxel_ml < 60


@pytest.mark.parametrize(
    ("thickness_mm", "hu", "gap_mm", "least"),
    [(5, 50, 0, 0.95), (10, -100, 0, 0.95), (15, -30, 0, 0.95), (10, 0, 3, 0.95), (2.5, 100, 2, 0.95), (3, 50, 0, 0.9)],
)
def test_the_contour_stays_out_of_bolus_and_masks(
    scan, centres, air, builtin, planning_result, thickness_mm, hu, gap_mm, least
):
    labels = segment(with_bolus(scan, centres, thickness_mm, hu, gap_mm).to_image(), builtin).labels
    assert not volume_of(labels).array[air].any()
    assert agreement(labels, planning_result) >= least


def test_streaks_are_bridged_and_reported(scan, centres, builtin, planning_result):
    result = segment(with_streaks(scan, np.mean(centres, axis=0), 0).to_image(), builtin)
    assert agreement(result.labels, planning_result) >= 0.93
    assert all("streaks" in gland.reasons[0] for gland in result.glands.values())


@pytest.mark.parametrize(
    "options",
    [{"slices": [n for n in range(90) if n % 5 != 2]}, {"shear": 0.15}, {"position": "FFS"}],
    ids=["uneven gaps", "shear", "feet first"],
)
def test_a_rewritten_series_gives_the_same_glands(planning, builtin, planning_result, tmp_path, options):
    write_series(planning.image, tmp_path, **options)
    assert agreement(segment(read_scan(tmp_path), builtin).labels, planning_result) >= 0.95


@pytest.mark.parametrize("orientation", ["RAS", "SLA", "PIR"])
def test_other_axis_orders_give_the_same_glands(planning, builtin, planning_result, orientation):
    assert agreement(segment(sitk.DICOMOrient(planning.image, orientation), builtin).labels, planning_result) >= 0.99


@pytest.mark.parametrize(
    ("degrees", "scale"),
    [*((angle * axis, 1) for axis in np.eye(3) for angle in (-20, 20)), ((0, 0, 0), 0.8), ((0, 0, 0), 1.2)],
)
def test_a_posed_head_gives_the_same_glands(scan, centres, builtin, planning_result, degrees, scale):
    middle = np.mean(centres, axis=0)
    back = np.linalg.inv(translation(middle) @ pose(degrees, scale) @ translation(-middle))
    grid = Grid.spanning(middle - 150, middle + 150, (1.5, 1.5, 2.5))
    labels = volume_of(segment(Volume(scan.resampled(grid.moved(back), -1000), grid).to_image(), builtin).labels)
    restored = Volume(labels.array, Grid(grid.shape, back @ grid.index_to_world)).to_image()
    assert agreement(restored, planning_result) >= 0.9


@pytest.mark.parametrize("slices", [np.s_[:28], np.s_[56:]], ids=["neck and chest", "top of the head"])
def test_a_scan_without_the_glands_is_refused(scan, builtin, slices):
    with pytest.raises(ParotidSegError, match="no head found"):
        segment(scan.upright()[slices, :, :].to_image(), builtin)


@pytest.mark.parametrize(("name", "message"), [("abdomen-ct", "no head found"), ("head-mr", "not a CT")])
def test_other_scans_are_refused(data, tmp_path, command, name, message):
    code, _, error = command("segment", data / "not-head-ct" / f"{name}.nrrd", "-o", tmp_path / "labels.nrrd")
    assert (code, message in error, list(tmp_path.iterdir())) == (1, True, [])
