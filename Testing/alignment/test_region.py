import numpy as np
import pytest

from ParotidSegLib import Side
from ParotidSegLib.alignment.head import find_head, pose
from ParotidSegLib.alignment.region import NoHead, find_regions
from ParotidSegLib.alignment.side import GOOD_CORRELATION, fit_sides
from ParotidSegLib.alignment.template import GLAND_CENTRE, MIRROR, shipped_template
from ParotidSegLib.alignment.tissue import tissue_map
from ParotidSegLib.volume import Grid, Volume, transform, translation
from Testing.synthetic.heads import sample

CENTRES = {Side.LEFT: GLAND_CENTRE, Side.RIGHT: transform(MIRROR, GLAND_CENTRE)}


def errors_mm(fits, matrix):
    return [
        np.linalg.norm(transform(fits[side].template_to_scan, GLAND_CENTRE) - transform(matrix, centre))
        for side, centre in CENTRES.items()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_a_posed_head_is_found_anywhere(seed):
    random = np.random.default_rng(seed)
    place = random.uniform(-900, 900, 3)
    matrix = translation(place) @ pose(random.choice([-20, 0, 20], 3), random.choice([0.8, 1, 1.2]))
    grid = Grid.spanning(place - random.uniform(170, 300, 3), place + random.uniform(170, 300, 3), (4, 4, 3))
    scan = Volume(sample().resampled(grid.moved(np.linalg.inv(matrix)), outside=-1000), grid)
    regions = find_regions(scan, shipped_template(), "affine")
    assert max(errors_mm({side: region.fit for side, region in regions.items()}, matrix)) < 3


def test_the_rigid_alignment_is_rigid_and_finds_its_way_back():
    tissue, template = tissue_map(sample()), shipped_template()
    nudged = translation(np.array([3.0, -5, 4])) @ pose((4, 0, -3))
    fits = fit_sides(tissue, template.head_target.measure(tissue, nudged), template, "rigid-mi")
    assert max(errors_mm(fits, np.eye(4))) < 2.5
    for fit in fits.values():
        np.testing.assert_allclose(np.linalg.svd(fit.template_to_scan[:3, :3])[1], 1, atol=1e-6)


def test_a_side_without_anatomy_stays_with_the_head_and_says_so():
    scan, template = sample().copy(), shipped_template()
    left = scan.array[:, :, 50:]
    left[left > -200] = 30
    tissue = tissue_map(scan)
    fits = fit_sides(tissue, find_head(tissue, template), template, "affine")
    assert fits[Side.LEFT].correlation < GOOD_CORRELATION < fits[Side.RIGHT].correlation
    assert max(errors_mm(fits, np.eye(4))) < 20


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scan: scan.holding(np.where(scan.array > -400, 20, -1000)),
        lambda scan: scan.holding(np.full_like(scan.array, -1000)),
        lambda scan: scan[:12, :, :],
        lambda scan: scan[28:30, :, :],
    ],
    ids=["water phantom", "air", "neck", "two slices"],
)
def test_what_is_not_a_head_is_refused(spoil):
    with pytest.raises(NoHead, match="no head found"):
        find_regions(spoil(sample()), shipped_template(), "affine")
