"""The default method: Wachinger's votes feed a second stage like Fritscher's, which small perceptrons learn."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from ...alignment.region import Region
from ...features.patches import NEIGHBOURS, gather, overlap_mean
from ...network.design import Output
from ...progress import Progress, span
from ...settings import Settings
from ...threads import in_threads
from ...volume import dice
from .. import VOTE_CUT, Arrays, Estimate, Predictor, nested, part
from ..descriptor import Projection, descriptor_width
from ..folds import FOLDS, patient_folds
from ..layout import Layout
from ..space import Example, Space
from . import perceptron
from .features import LABEL_PATCH, context_rows, descriptor_blocks, doubtful_voxels, guide_columns, vote_map
from .offset import common_offset, leftward_offset
from .prototypes import Clustering, Prototypes, prototype_search

_DIMENSIONS = 40
"""The principal components that the vote compares. More are more exact, slower and larger."""
_MOST_PATCHES, _MOST_ROWS = 600_000, 500_000
"""What the first and the second stage learn from. They bound the memory and time that a large atlas takes."""
_ROUNDS = (16, 300)
"""A network trains for one round a gland, within these. Longer would learn a small atlas by heart."""
_LARGE_ATLAS_GLANDS = 120
_SMALL_STAGE, _LARGE_STAGE = ((96, 48), 0.6), ((192, 64), 0.85)
"""The networks' hidden layers and their share of the result. A large atlas can teach larger networks, which earn a
larger share: 0.002 of Dice in cross-validation in OpenKBP."""
_CUTS = (0.38, 0.4, 0.42, 0.44, 0.46, 0.48, 0.5)
"""Training chooses among these. A wider choice would let a small atlas choose an extreme by chance."""
_TOLERATED_DICE, _FADING_DICE = 0.1, 0.12
"""A contour counts fully down to the first below the median Dice, then fades over the second. Smaller values
discount poor contours sooner, and with them good contours of unusual glands."""
_LEAST_TRUST = 0.1
"""Above 0, so that every prototype keeps a label."""


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What the second stage is given, on the working grid. `guide` is the network's map, if the model has a network."""

    hu: np.ndarray
    votes: np.ndarray
    guide: np.ndarray | None

    @property
    def voxels(self) -> np.ndarray:
        return doubtful_voxels(self.votes if self.guide is None else np.maximum(self.votes, self.guide))

    def rows(self, voxels: np.ndarray, space: Space) -> np.ndarray:
        rows = context_rows(self.hu, self.votes, voxels, space)
        return rows if self.guide is None else np.hstack([rows, guide_columns(self.guide, voxels, space)])


def _guide(region: Region, space: Space, settings: Settings) -> np.ndarray | None:
    return region.seen[Output.GLAND].resampled(region.placed(space.grid), outside=0) if settings.pretrained else None


def _refined(evidence: _Evidence, networks: Sequence[Arrays], blend: float, space: Space) -> np.ndarray:
    """The second stage labels each voxel's 27 neighbours; its overlapping answers are averaged.

    They make up the share `blend` of the result. The rest is the network's map or, without a network, the votes.
    """
    voxels = evidence.voxels
    rows = evidence.rows(voxels, space)
    patches = np.mean([perceptron.run(layers, rows) for layers in networks], axis=0)
    rest = evidence.votes if evidence.guide is None else evidence.guide
    return blend * overlap_mean(patches, np.ones(1), voxels, NEIGHBOURS, space.grid.shape) + (1 - blend) * rest


def contour_trust(overlaps: np.ndarray) -> np.ndarray:
    """A contour counts less the further its Dice with the other patients' votes falls below the usual."""
    return np.clip(1 - (np.median(overlaps) - _TOLERATED_DICE - overlaps) / _FADING_DICE, _LEAST_TRUST, 1)


@dataclass(eq=False)
class _Gland:
    """One example on the working grid, and what the steps of training find out about it."""

    example: Example
    fold: int
    hu: np.ndarray
    guide: np.ndarray | None
    labels: np.ndarray
    """The share of each voxel that is gland, from 0 to 255."""
    trust: float = 1.0
    queries: np.ndarray = field(init=False)
    """The descriptors of the space's sparse voxels."""
    nearest: np.ndarray = field(init=False)
    """The prototypes that vote on those. Weighing the contours changes their labels, but not which they are."""
    votes: np.ndarray = field(init=False)
    """The first stage's map, from the other patients' labels alone."""

    @property
    def mask(self) -> np.ndarray:
        return self.labels > 127

    @property
    def evidence(self) -> _Evidence:
        return _Evidence(self.hu, self.votes, self.guide)


class _Training:
    """The steps of training, in their order."""

    def __init__(self, examples: Sequence[Example], space: Space, settings: Settings) -> None:
        self.space, self.settings, self.random = space, settings, np.random.default_rng(0)

        def on_grid(pair: tuple[Example, int]) -> _Gland:
            example, fold = pair
            labels = np.rint(255 * example.gland(space.grid)).astype(np.uint8)
            return _Gland(example, fold, space.hu(example.region), _guide(example.region, space, settings), labels)

        self.glands = in_threads(on_grid, list(zip(examples, patient_folds(examples), strict=True)))
        self.patients = np.array([example.patient for example in examples])
        self.patches_a_gland = min(len(space.voxels) // 2, _MOST_PATCHES // len(examples))
        self.hidden, self.blend = _LARGE_STAGE if len(examples) >= _LARGE_ATLAS_GLANDS else _SMALL_STAGE

    def cluster(self, projection: Projection, progress: Progress) -> Clustering:
        voxels = {gland: self.space.sampled_voxels(self.patches_a_gland, self.random) for gland in self.glands}

        def described(gland: _Gland) -> tuple[np.ndarray, np.ndarray]:
            every = np.r_[voxels[gland], self.space.sparse_voxels]
            rows = projection(descriptor_blocks(gland.hu, every, self.space, self.settings))
            gland.queries = rows[self.patches_a_gland :].copy()
            return rows[: self.patches_a_gland].copy(), gather(gland.labels, voxels[gland], LABEL_PATCH)

        steps = span(progress, 0, 0.5), "Describing the atlas's patches"
        descriptors, labels = map(np.vstack, zip(*in_threads(described, self.glands, *steps), strict=True))
        progress(0.5, "Merging the patches into prototypes")
        patients = self.patients.repeat(self.patches_a_gland)
        return Clustering(descriptors, labels, patients, broad=self.settings.pretrained)

    def search(self, clustering: Clustering, progress: Progress) -> None:
        search = prototype_search(clustering.centres, clustering.cells)

        def find(gland: _Gland) -> None:
            gland.nearest = search(gland.queries, self.settings.neighbours)[1].astype(np.int32)
            del gland.queries

        in_threads(find, self.glands, progress, "Searching the prototypes")

    def vote(self, clustering: Clustering, progress: Progress) -> Prototypes:
        """Vote on each gland without its own patient's labels."""
        weights = np.repeat([gland.trust for gland in self.glands], self.patches_a_gland)
        prototypes = clustering.prototypes(weights)

        def vote_on(patient: int) -> None:
            share = clustering.share(patient, weights)
            for gland in self.glands:
                if gland.example.patient == patient:
                    gland.votes = vote_map(prototypes.vote(gland.nearest, share), self.space)

        in_threads(vote_on, np.unique(self.patients).tolist(), progress, "Voting on each case without it")
        return prototypes

    def weigh_contours(self) -> None:
        overlaps = np.array([dice(gland.votes > VOTE_CUT, gland.mask) for gland in self.glands])
        for gland, trust in zip(self.glands, contour_trust(overlaps), strict=True):
            gland.trust = trust

    def second_stage(self, progress: Progress) -> list[Arrays]:
        """One network for each fold of patients, which it does not see. A trusted contour gives it more rows."""
        voxels = []
        for gland in self.glands:
            every = self.random.permutation(gland.evidence.voxels)
            voxels.append(every[: int(gland.trust * min(len(every), _MOST_ROWS // len(self.glands)))])
        counts = list(map(len, voxels))
        rows = np.empty((sum(counts), _row_width(self.space, self.settings)), np.float32)
        parts = np.split(rows, np.cumsum(counts[:-1]))

        def prepare(number: int) -> np.ndarray:
            gland = self.glands[number]
            parts[number][:] = gland.evidence.rows(voxels[number], self.space)
            return gather(gland.mask, voxels[number], NEIGHBOURS)

        truth = np.vstack(in_threads(prepare, range(len(parts)), span(progress, 0, 0.2), "Preparing the second stage"))
        folds = np.repeat([gland.fold for gland in self.glands], counts)
        seen = [np.flatnonzero(folds != fold) for fold in range(FOLDS)]
        rounds = int(np.clip(len(self.glands), *_ROUNDS))
        return perceptron.fit(rows, truth, seen, self.hidden, rounds, span(progress, 0.2, 1))

    def calibrate(self, networks: Sequence[Arrays], progress: Progress) -> Arrays:
        """The cut and the offset that suit patients whom neither stage has learned from."""

        def judged(gland: _Gland) -> tuple[np.ndarray, float]:
            probability, mask = _refined(gland.evidence, [networks[gland.fold]], self.blend, self.space), gland.mask
            scores = gland.trust * np.array([dice(probability > cut, mask) for cut in _CUTS])
            return scores, leftward_offset(gland.example, self.space, probability, gland.labels / 255)

        scores, offsets = zip(*in_threads(judged, self.glands, progress, "Calibrating the cut"), strict=True)
        return {
            "cut": np.array(_CUTS[np.sum(scores, axis=0).argmax()]),
            "offset": common_offset(offsets, self.patients),
        }


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    training = _Training(examples, space, settings)
    images = [gland.hu for gland in training.glands]
    projection = Projection.fitting(images, descriptor_blocks, space, settings, _DIMENSIONS)
    clustering = training.cluster(projection, span(progress, 0.05, 0.3))
    training.search(clustering, span(progress, 0.3, 0.4))
    training.vote(clustering, span(progress, 0.4, 0.45))
    training.weigh_contours()
    prototypes = training.vote(clustering, span(progress, 0.45, 0.5))
    del clustering  # most of the memory in use
    networks = training.second_stage(span(progress, 0.5, 0.92))
    arrays = training.calibrate(networks, span(progress, 0.92, 1)) | {"blend": np.array(training.blend)}
    for fold, layers in enumerate(networks):
        arrays |= nested(f"network{fold}", layers)
    return arrays | nested("projection", asdict(projection)) | nested("prototypes", asdict(prototypes))


def _row_width(space: Space, settings: Settings) -> int:
    small = space.miniature()
    ones = small.mean_shape
    return _Evidence(ones, ones, ones if settings.pretrained else None).rows(small.voxels, small).shape[1]


def layout(space: Space, settings: Settings) -> Layout:
    width, inputs = descriptor_width(descriptor_blocks, space, settings), _row_width(space, settings)
    shapes: Layout = {
        "cut": (),
        "offset": (),
        "blend": (),
        "projection/mean": (width,),
        "projection/matrix": (width, "dimensions"),
        "prototypes/descriptors": ("prototypes", "dimensions"),
        "prototypes/cells": ("cells", "dimensions"),
        "prototypes/labels": ("prototypes", len(LABEL_PATCH)),
        "prototypes/weights": ("prototypes",),
        "prototypes/patients": ("prototypes",),
    }
    for fold in range(FOLDS):
        shapes |= nested(
            f"network{fold}",
            {"0": (inputs + 1, "first"), "1": ("first+1", "second"), "2": ("second+1", len(NEIGHBOURS))},
        )
    return shapes


def predictor(arrays: Arrays, space: Space, settings: Settings) -> Predictor:
    projection, prototypes = Projection(**part("projection", arrays)), Prototypes(**part("prototypes", arrays))
    networks, blend = [part(f"network{fold}", arrays) for fold in range(FOLDS)], float(arrays["blend"])
    search = prototype_search(prototypes.descriptors, prototypes.cells)

    def predict(region: Region) -> Estimate:
        hu = space.hu(region)
        queries = projection(descriptor_blocks(hu, space.sparse_voxels, space, settings))
        votes = vote_map(prototypes.vote(search(queries, settings.neighbours)[1]), space)
        final = _refined(_Evidence(hu, votes, _guide(region, space, settings)), networks, blend, space)
        return Estimate(final, votes if settings.pretrained else final)

    return predict
