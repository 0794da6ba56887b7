"""Two-stage random patch forests on Laplacian eigenmaps (Fritscher et al.)."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ...features import WINDOW_HU
from ...features.patches import CENTRE, NEIGHBOURS, border_offsets, gather, shifted
from ...progress import Progress, span
from ...settings import Settings
from .. import Arrays, Predictor, nested, part
from ..folds import patient_folds
from ..isolation import learner_processes
from ..layout import Layout
from ..space import Example, Space, gland_tissue
from .eigenmap import Eigenmap
from .trees import Trees, joined_trees

PATCH_TYPES = {"A": NEIGHBOURS, "B": border_offsets((3, 7, 7)), "C": border_offsets((5, 11, 11))}
CENTRE_AND_CORNERS = np.r_[CENTRE, NEIGHBOURS[np.abs(NEIGHBOURS).all(axis=1)]]
_LANDMARKS = 12_000
_TRAINING_ROWS = 150_000
_PAPER_CUT = 0.5
_EXTENDED_CUT = 0.42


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
        return np.tanh((hu - gland_tissue(hu, self.space.mean_shape)[0]) / 60)

    def rows(self, image: np.ndarray, eigenmaps: dict[str, Eigenmap]) -> np.ndarray:
        voxels = self.space.voxels
        columns = [eigenmap(gather(image, voxels, PATCH_TYPES[name])) for name, eigenmap in eigenmaps.items()]
        columns.append(self.space.positions_mm(voxels))
        if self.extended:
            likeness = np.exp(-4 * image**2)
            extras = self.space.mean_shape, *(self.space.smoothed(likeness, sigma_mm) for sigma_mm in (1.5, 3, 6))
            columns += [gather(extra, voxels, CENTRE) for extra in extras]
        return np.hstack(columns, dtype=np.float32)

    def maps(self, forests: Sequence[Trees], rows: np.ndarray) -> np.ndarray:
        """One column for each forest, whose map is shifted onto the voxel that it speaks of."""
        images = [self.space.painted(forest(rows)) for forest in forests]
        moved = [shifted(image, -target[None])[0] for image, target in zip(images, self.targets, strict=True)]
        return np.stack(moved)[:, *self.space.voxels.T].T


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    """Each first-stage forest is grown in parts that each leave a fold of patients out.

    The second stage learns from the maps that a part draws for the patients that it has not seen.
    """
    scenario, random = Scenario(space, settings), np.random.default_rng(0)
    folds = patient_folds(examples) if scenario.stages == 2 else np.full(len(examples), -1)
    parts = max(folds.max() + 1, 1)
    images = [scenario.image(space.hu(example.region)) for example in examples]
    eigenmaps: dict[str, Eigenmap] = {}
    for name in scenario.patch_types:
        progress(0.03 * len(eigenmaps), "Computing the eigenmaps")
        landmarks = [space.sampled_voxels(_LANDMARKS // len(images) + 1, random) for _ in images]
        patches = [gather(image, voxels, PATCH_TYPES[name]) for image, voxels in zip(images, landmarks, strict=True)]
        eigenmaps[name] = Eigenmap.fitting(np.vstack(patches))
    rows, chosen, labels = list[np.ndarray](), [], []
    for example, image in zip(examples, images, strict=True):
        progress(0.1 + 0.2 * len(rows) / len(images), "Embedding the atlas's patches")
        rows.append(scenario.rows(image, eigenmaps))
        chosen.append(random.permutation(len(space.voxels))[: _TRAINING_ROWS // len(images)])
        labels.append(gather(example.gland(space.grid) > 0.5, space.voxels[chosen[-1]], scenario.targets))
    features = np.vstack([every[some] for every, some in zip(rows, chosen, strict=True)])
    truth, row_folds = np.vstack(labels), np.repeat(folds, len(chosen[0]))
    targets = range(len(scenario.targets))
    arrays = {"cut": np.array(_EXTENDED_CUT if scenario.extended else _PAPER_CUT)}
    for name, eigenmap in eigenmaps.items():
        arrays |= nested(f"eigenmap{name}", asdict(eigenmap))

    with learner_processes(len(targets)) as learn:
        first = []
        for fold in range(parts):
            seen, seen_truth = features[row_folds != fold], truth[row_folds != fold]
            jobs = [(seen, seen_truth[:, n], -(-settings.trees // parts), 9 * fold + n) for n in targets]
            steps = span(progress, 0.3 + 0.3 * fold / parts, 0.3 + 0.3 * (fold + 1) / parts)
            first.append(learn("fit_forest", jobs, steps, "Growing the first forests"))
        for n in targets:
            arrays |= nested(f"stage0/{n}", joined_trees([forests[n] for forests in first]))
        if scenario.stages == 2:
            maps: list[np.ndarray] = []
            for fold, every, some in zip(folds, rows, chosen, strict=True):
                progress(0.6 + 0.1 * len(maps) / len(rows), "Drawing the first stage's maps")
                maps.append(scenario.maps([Trees(**forest) for forest in first[fold]], every)[some])
            features = np.hstack([features, np.vstack(maps)])
            jobs = [(features, truth[:, n], settings.trees, 100 + n) for n in targets]
            for n, forest in enumerate(learn("fit_forest", jobs, span(progress, 0.7, 1), "Growing the second forests")):
                arrays |= nested(f"stage1/{n}", forest)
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

    def predict(hu: np.ndarray) -> np.ndarray:
        rows = scenario.rows(scenario.image(hu), eigenmaps)
        maps = scenario.maps(first, rows)
        for forests in later:
            maps = scenario.maps(forests, np.hstack([rows, maps]))
        return space.painted(maps.mean(axis=1))

    return predict
