import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from ParotidSegLib.alignment.head import pose
from ParotidSegLib.volume import Grid, Volume, bounding_box, largest_component, translation


def random_volume(seed):
    random = np.random.default_rng(seed)
    matrix = translation(random.normal(0, 50, 3)) @ pose(random.uniform(-180, 180, 3))
    matrix = matrix @ np.diag([*random.uniform(0.5, 3, 3) * random.choice([-1, 1], 3), 1])
    return Volume(random.normal(size=(5, 7, 9)).astype(np.float32), Grid((5, 7, 9), matrix))


@pytest.mark.parametrize("seed", range(20))
def test_every_view_keeps_each_voxel_where_itk_puts_it(seed):
    volume = random_volume(seed)
    image = volume.to_image()
    for view in (Volume.of_image(image), volume.upright(), volume[1:4, ::-2, 7:2:-1]):
        found = [image[image.TransformPhysicalPointToIndex(point)] for point in view.grid.points().tolist()]
        np.testing.assert_array_equal(found, view.array.ravel())
    assert (np.diag(volume.upright().grid.index_to_world[2::-1, :3]) > 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_resampling_agrees_with_itk(seed):
    volume = random_volume(seed)
    grid = volume.grid[1:-1, 1:-1, 1:-1].moved(translation(np.array([0.2, -0.1, 0.3])))
    expected = sitk.Resample(volume.to_image(), Volume(np.zeros(grid.shape), grid).to_image())
    np.testing.assert_allclose(volume.resampled(grid), sitk.GetArrayFromImage(expected), atol=1e-5)


@pytest.mark.parametrize("sigma_mm", [0, 0.7, 9, np.array([2, 0, 1])])
def test_blurring_agrees_with_scipy(sigma_mm):
    volume = random_volume(0).upright()
    expected = ndimage.gaussian_filter(volume.array, sigma_mm / volume.grid.spacing_mm, mode="nearest", truncate=3)
    np.testing.assert_allclose(volume.blurred(sigma_mm).array, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize(("outside", "order"), [(None, 1), (0, 1), (-7, 1), (None, 3)])
def test_resampling_agrees_with_scipy(seed, is_turned, outside, order):
    """On grids that overhang the volume, miss it, run backwards, are one voxel thick or take several slabs."""
    volume, random = random_volume(seed), np.random.default_rng(seed)
    step = translation(random.uniform(-3, 9, 3)) @ np.diag([*random.choice([-1.7, -0.4, 0.1, 0.3, 1, 2], 3), 1])
    step = step @ pose(random.uniform(-30, 30, 3) * is_turned)
    grid = Grid(tuple(random.choice([1, 13, 41], 3).tolist()), volume.grid.index_to_world @ step)
    mode = {"mode": "nearest"} if outside is None else {"mode": "grid-constant", "cval": outside}
    expected = ndimage.affine_transform(volume.array, step, output_shape=grid.shape, order=order, **mode)
    np.testing.assert_allclose(volume.resampled(grid, outside, order), expected, atol=1e-5)
    np.testing.assert_allclose(volume.resampled_exactly(grid, outside, order), expected, atol=1e-6)


def test_binning_agrees_with_itk():
    array = np.random.default_rng(0).normal(size=(5, 9, 14)).astype(np.float32)
    volume = Volume(array, Grid(array.shape, np.diag([1.0, 2, 3, 1])[:, [2, 1, 0, 3]]))
    expected = sitk.BinShrink(volume.to_image(), (4, 2, 1))
    np.testing.assert_allclose(volume.binned(4).array, sitk.GetArrayFromImage(expected), atol=1e-5)
    np.testing.assert_allclose(volume.binned(4).grid.index_to_world, Grid.of_image(expected).index_to_world)


def test_the_box_of_the_largest_component():
    mask = np.zeros((5, 7, 9), bool)
    mask[0, 0, 0] = mask[2:4, 3:6, 7:9] = True
    assert bounding_box(largest_component(mask), 1) == np.s_[1:5, 2:7, 6:9]


def test_a_volume_owes_nothing_to_its_image():
    image = random_volume(0).to_image()
    volume = Volume.of_image(image)
    image *= 0
    np.testing.assert_array_equal(volume.array, random_volume(0).array)


@pytest.mark.parametrize("seed", range(10))
def test_labels_are_placed_as_itk_places_them(seed):
    volume = random_volume(seed)
    labels = volume.holding(np.digitize(volume.array, [-1, 0, 1]).astype(np.uint8))
    corners = labels.grid.corners()
    grid = Grid.spanning(corners.min(0) - 4, corners.max(0) + 4, (0.7, 0.9, 1.1))
    reference = Volume(np.zeros(grid.shape), grid).to_image()
    expected = sitk.Resample(labels.to_image(), reference, sitk.Transform(), sitk.sitkNearestNeighbor)
    np.testing.assert_array_equal(labels.labels_on(grid).array, sitk.GetArrayFromImage(expected))
