"""Two-stage random patch forests on Laplacian eigenmaps (Fritscher et al.)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import ceil

import numpy as np

from ...alignment.region import Region
from ...features import WINDOW_HU
from ...features.patches import CENTRE, NEIGHBOURS, border_offsets, gather, shifted
from ...progress import Progress, each, span
from ...settings import Settings
from .. import Arrays, Estimate, Predictor, nested, part
from ..folds import patient_folds
from ..isolation import Learn, learner_processes
from ..layout import Layout
from ..space import CONTRAST_HU, Example, Space, gland_tissue
from .eigenmap import Eigenmap
from .trees import Trees, joined_trees

PATCH_TYPES = {"A": NEIGHBOURS, "B": border_offsets((3, 7, 7)), "C": border_offsets((5, 11, 11))}
CENTRE_AND_CORNERS = np.r_[CENTRE, NEIGHBOURS[np.abs(NEIGHBOURS).all(axis=1)]]
"""The voxels of a patch that each have a forest. These and the patch types are the paper's."""
_LANDMARKS = 12_000
"""The patches in each eigenmap. More place a new patch more exactly, in more time and a larger model."""
_TRAINING_ROWS = 150_000
"""The pool from which the trees draw. It bounds the memory that is copied to each learner."""
_PAPER_CUT = 0.5
_EXTENDED_CUT = 0.42
"""The mean of many trees is blurred, so 0.5 loses the gland's thin parts. Lower takes in more of its surroundings."""
_LIKENESS_SHARPNESS = 4
"""Likeness halves at 27 HU from the gland's median. Sharper tells muscle apart better, and bears less noise."""
_LIKENESS_BLURS_MM = (1.5, 3, 6)
"""From a voxel to a lobe's thickness. Each adds one feature."""
_NO_FOLD = -1
"""With one stage, no patient is left out."""
_SECOND_SEED = 100
"""Beyond the first stage's seeds."""


class Scenario:
    """What a scenario of the paper's section 3 uses."""

    def __init__(self, space: Space, settings: Settings) -> None:
        self.space, name = space, settings.scenario
        self.patch_types = "A" if name == "I" else "ABC"
        self.targets = CENTRE if name in ("I", "II") else CENTRE_AND_CORNERS
        self.stages = 2 if name in ("IV", "extended") else 1
        self.extended = name == "extended"

    def image(self, hu: np.ndarray) -> np.ndarray:
        if not self.extended:
            return np.clip(hu, *WINDOW_HU)
        return np.tanh((hu - gland_tissue(hu, self.space.mean_shape)[0]) / CONTRAST_HU)

    def rows(self, image: np.ndarray, eigenmaps: dict[str, Eigenmap]) -> np.ndarray:
        voxels = self.space.voxels
        columns = [eigenmap(gather(image, voxels, PATCH_TYPES[name])) for name, eigenmap in eigenmaps.items()]
        columns.append(self.space.positions_mm(voxels))
        if self.extended:
            likeness = np.exp(-_LIKENESS_SHARPNESS * image**2)
            extras = (
                self.space.mean_shape,
                *(self.space.smoothed(likeness, sigma_mm) for sigma_mm in _LIKENESS_BLURS_MM),
            )
            columns += [gather(extra, voxels, CENTRE) for extra in extras]
        return np.hstack(columns, dtype=np.float32)

    def maps(self, forests: Sequence[Trees], rows: np.ndarray) -> np.ndarray:
        """One column for each forest, whose map is shifted onto the voxel that it speaks of."""
        images = [self.space.painted(forest(rows)) for forest in forests]
        moved = [shifted(image, -target[None])[0] for image, target in zip(images, self.targets, strict=True)]
        return np.stack(moved)[:, *self.space.voxels.T].T


@dataclass(frozen=True, eq=False)
class _Gland:
    """One example, as the forests learn from it."""

    fold: int
    rows: np.ndarray
    """The features of all the space's voxels, which drawing a map needs."""
    chosen: np.ndarray
    """The numbers of the rows that are learned from."""
    truth: np.ndarray
    """For each chosen row, the label at each of the scenario's targets."""


def _fit_eigenmap(images: Sequence[np.ndarray], name: str, space: Space, random: np.random.Generator) -> Eigenmap:
    count = _LANDMARKS // len(images) + 1
    patches = [gather(image, space.sampled_voxels(count, random), PATCH_TYPES[name]) for image in images]
    return Eigenmap.fitting(np.vstack(patches))


def _grow(
    learn: Learn, glands: Sequence[_Gland], rows: np.ndarray, trees: int, seed: int, progress: Progress, step: str
) -> list[Arrays]:
    """A forest for each target, from `rows` for the glands' chosen voxels. Their seeds count up from `seed`."""
    truth = np.vstack([gland.truth for gland in glands])
    return learn([(rows, labels, trees, seed + n) for n, labels in enumerate(truth.T)], progress, step)


def _first_stage(learn: Learn, glands: Sequence[_Gland], trees: int, progress: Progress) -> list[list[Arrays]]:
    """For each fold, a share of every target's trees, grown without that fold's patients."""
    parts, folds = [], max(1, 1 + max(gland.fold for gland in glands))
    for fold in range(folds):
        seen = [gland for gland in glands if gland.fold != fold]
        rows, seed = np.vstack([gland.rows[gland.chosen] for gland in seen]), len(CENTRE_AND_CORNERS) * fold
        steps = span(progress, fold / folds, (fold + 1) / folds)
        parts.append(_grow(learn, seen, rows, ceil(trees / folds), seed, steps, "Growing the first forests"))
    return parts


def _second_stage(
    learn: Learn,
    glands: Sequence[_Gland],
    first: list[list[Arrays]],
    scenario: Scenario,
    trees: int,
    progress: Progress,
) -> list[Arrays]:
    """It learns from the maps that the first stage's trees draw for patients whom they have not seen."""
    rows = []
    for gland in each(glands, span(progress, 0, 0.25), "Drawing the first stage's maps"):
        maps = scenario.maps([Trees(**forest) for forest in first[gland.fold]], gland.rows)
        rows.append(np.hstack([gland.rows[gland.chosen], maps[gland.chosen]]))
    steps = span(progress, 0.25, 1)
    return _grow(learn, glands, np.vstack(rows), trees, _SECOND_SEED, steps, "Growing the second forests")


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    scenario, random = Scenario(space, settings), np.random.default_rng(0)
    folds = patient_folds(examples).tolist() if scenario.stages == 2 else [_NO_FOLD] * len(examples)
    images = [scenario.image(space.hu(example.region)) for example in examples]
    names = each(scenario.patch_types, span(progress, 0, 0.1), "Computing the eigenmaps")
    eigenmaps = {name: _fit_eigenmap(images, name, space, random) for name in names}
    glands = []
    embedding = each(examples, span(progress, 0.1, 0.3), "Embedding the atlas's patches")
    for example, fold, image in zip(embedding, folds, images, strict=True):
        chosen = random.permutation(len(space.voxels))[: _TRAINING_ROWS // len(examples)]
        truth = gather(example.gland(space.grid) > 0.5, space.voxels[chosen], scenario.targets)
        glands.append(_Gland(fold, scenario.rows(image, eigenmaps), chosen, truth))

    with learner_processes(len(scenario.targets)) as learn:
        first = _first_stage(learn, glands, settings.trees, span(progress, 0.3, 0.6))
        stages = [[joined_trees(parts) for parts in zip(*first, strict=True)]]
        if scenario.stages == 2:
            stages.append(_second_stage(learn, glands, first, scenario, settings.trees, span(progress, 0.6, 1)))

    arrays = {"cut": np.array(_EXTENDED_CUT if scenario.extended else _PAPER_CUT)}
    for name, eigenmap in eigenmaps.items():
        arrays |= nested(f"eigenmap{name}", asdict(eigenmap))
    for stage, forests in enumerate(stages):
        for target, forest in enumerate(forests):
            arrays |= nested(f"stage{stage}/{target}", forest)
    return arrays


def layout(space: Space, settings: Settings) -> Layout:
    scenario = Scenario(space, settings)
    shapes: Layout = {"cut": ()}
    for name in scenario.patch_types:
        shapes |= Eigenmap.layout(f"eigenmap{name}", len(PATCH_TYPES[name]))
    for stage, target in np.ndindex(scenario.stages, len(scenario.targets)):
        shapes |= Trees.layout(f"stage{stage}/{target}")
    return shapes


def predictor(arrays: Arrays, space: Space, settings: Settings) -> Predictor:
    scenario = Scenario(space, settings)
    eigenmaps = {name: Eigenmap(**part(f"eigenmap{name}", arrays)) for name in scenario.patch_types}
    first, *later = (
        [Trees(**part(f"stage{stage}/{n}", arrays)) for n in range(len(scenario.targets))]
        for stage in range(scenario.stages)
    )

    def predict(region: Region) -> Estimate:
        rows = scenario.rows(scenario.image(space.hu(region)), eigenmaps)
        maps = scenario.maps(first, rows)
        for forests in later:
            maps = scenario.maps(forests, np.hstack([rows, maps]))
        probability = space.painted(maps.mean(axis=1))
        return Estimate(probability, probability)

    return predict
