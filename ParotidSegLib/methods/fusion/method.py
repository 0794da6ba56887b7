"""The default method: Wachinger's votes feed a second stage like Fritscher's, which small perceptrons learn."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ...features.patches import NEIGHBOURS, gather, overlap_mean
from ...progress import Progress, span
from ...settings import Settings
from .. import Arrays, Predictor, nested, part
from ..descriptor import Projection, descriptor_width
from ..folds import FOLDS, patient_folds
from ..isolation import learner_processes
from ..layout import Layout
from ..space import Example, Space
from . import network
from .features import LABEL_PATCH, context_rows, descriptor_blocks, doubtful_voxels, vote_map
from .offset import common_offset, leftward_offset
from .prototypes import Clustering, Prototypes

_DIMENSIONS = 40
_MOST_PATCHES = 600_000
_MOST_ROWS = 500_000
_ROUNDS = (16, 300)
_LARGE_ATLAS_GLANDS = 120
_CUTS = (0.38, 0.4, 0.42, 0.44, 0.46, 0.48, 0.5)


def _refined(hu: np.ndarray, votes: np.ndarray, networks: Sequence[Arrays], blend: float, space: Space) -> np.ndarray:
    """The second stage labels each voxel's 27 neighbours; its overlapping answers are averaged.

    They make up the share `blend` of the result, and the votes make up the rest.
    """
    voxels = doubtful_voxels(votes)
    rows = context_rows(hu, votes, voxels, space)
    patches = np.mean([network.run(layers, rows) for layers in networks], axis=0)
    return blend * overlap_mean(patches, np.ones(1), voxels, NEIGHBOURS, space.grid.shape) + (1 - blend) * votes


def _dice(mask: np.ndarray, gland: np.ndarray) -> float:
    return float(2 * (mask & gland).sum() / (mask.sum() + gland.sum() + 1e-9))


class _Training:
    """The steps of training. Lists hold one item for each example."""

    def __init__(self, examples: Sequence[Example], space: Space, settings: Settings) -> None:
        self.space, self.settings, self.random = space, settings, np.random.default_rng(0)
        self.examples, self.folds = examples, patient_folds(examples)
        self.patients = np.array([example.patient for example in examples])
        self.images = [space.hu(example.region) for example in examples]
        self.labels = [np.rint(255 * example.gland(space.grid)).astype(np.uint8) for example in examples]
        self.glands = [labels > 127 for labels in self.labels]
        self.count = min(len(space.voxels) // 2, _MOST_PATCHES // len(examples))
        # A large atlas can teach larger networks, which then earn a larger share of the result.
        self.hidden, self.blend = ((192, 64), 0.85) if len(examples) >= _LARGE_ATLAS_GLANDS else ((96, 48), 0.6)
        self.trust = np.ones(len(examples))
        self.queries: list[np.ndarray] = []
        self.votes: list[np.ndarray] = []

    def cluster(self, projection: Projection, progress: Progress) -> Clustering:
        descriptors, labels = [], list[np.ndarray]()
        for hu, image_labels in zip(self.images, self.labels, strict=True):
            progress(0.5 * len(labels) / len(self.images), "Describing the atlas's patches")
            voxels = self.space.sampled_voxels(self.count, self.random)
            blocks = descriptor_blocks(hu, np.r_[voxels, self.space.sparse_voxels], self.space, self.settings)
            own, queries = np.split(projection(blocks), [self.count])
            descriptors.append(own)
            self.queries.append(queries.copy())
            labels.append(gather(image_labels, voxels, LABEL_PATCH))
        progress(0.5, "Merging the patches into prototypes")
        return Clustering(np.vstack(descriptors), np.vstack(labels), self.patients.repeat(self.count))

    def vote(self, clustering: Clustering, progress: Progress) -> Prototypes:
        """Vote on each example without its own patient's labels."""
        weights, maps = self.trust.repeat(self.count), dict[int, np.ndarray]()
        prototypes = clustering.prototypes(weights)
        for patient in np.unique(self.patients):
            progress(len(maps) / len(self.images), "Voting on each case without it")
            share = clustering.share(patient, weights)
            for n in np.flatnonzero(self.patients == patient).tolist():
                maps[n] = vote_map(prototypes.vote(self.queries[n], self.settings.neighbours, share), self.space)
        self.votes = [maps[n] for n in sorted(maps)]
        return prototypes

    def weigh_contours(self) -> None:
        """A contour counts less the further its agreement with the other patients' votes falls below the usual."""
        dice = np.array([_dice(votes > 0.4, gland) for votes, gland in zip(self.votes, self.glands, strict=True)])
        self.trust = np.clip(1 - (np.median(dice) - 0.1 - dice) / 0.12, 0.1, 1)

    def second_stage(self, progress: Progress) -> list[Arrays]:
        """One network for each fold of patients, which it does not see."""
        rows, truth = list[np.ndarray](), []
        with learner_processes(FOLDS) as learn:
            for hu, votes, gland, trust in zip(self.images, self.votes, self.glands, self.trust, strict=True):
                progress(0.2 * len(rows) / len(self.images), "Preparing the second stage")
                voxels = self.random.permutation(doubtful_voxels(votes))
                voxels = voxels[: int(trust * min(len(voxels), _MOST_ROWS // len(self.images)))]
                rows.append(context_rows(hu, votes, voxels, self.space).astype(np.float16))
                truth.append(gather(gland, voxels, NEIGHBOURS))
            rounds, jobs = int(np.clip(len(rows), *_ROUNDS)), []
            for fold in range(FOLDS):
                seen = np.flatnonzero(self.folds != fold)
                jobs.append(([rows[n] for n in seen], [truth[n] for n in seen], self.hidden, rounds, fold))
            return learn("fit_network", jobs, span(progress, 0.2, 1), "Training the second stage")

    def calibrate(self, networks: Sequence[Arrays], progress: Progress) -> Arrays:
        """The cut and the offset that suit patients whom neither stage has learned from."""
        scores, offsets = np.zeros(len(_CUTS)), []
        for n, (votes, gland) in enumerate(zip(self.votes, self.glands, strict=True)):
            progress(n / len(self.votes), "Calibrating the cut")
            probability = _refined(self.images[n], votes, [networks[self.folds[n]]], self.blend, self.space)
            scores += self.trust[n] * np.array([_dice(probability > cut, gland) for cut in _CUTS])
            offsets.append(leftward_offset(self.examples[n], self.space, probability, self.labels[n] / 255))
        return {"cut": np.array(_CUTS[scores.argmax()]), "offset": common_offset(offsets, self.patients)}


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    training = _Training(examples, space, settings)
    projection = Projection.fitting(training.images, descriptor_blocks, space, settings, _DIMENSIONS)
    clustering = training.cluster(projection, span(progress, 0.05, 0.3))
    training.vote(clustering, span(progress, 0.3, 0.42))
    training.weigh_contours()
    prototypes = training.vote(clustering, span(progress, 0.42, 0.55))
    del clustering
    training.queries.clear()
    networks = training.second_stage(span(progress, 0.55, 0.92))
    arrays = training.calibrate(networks, span(progress, 0.92, 1)) | {"blend": np.array(training.blend)}
    for fold, layers in enumerate(networks):
        arrays |= nested(f"network{fold}", layers)
    return arrays | nested("projection", asdict(projection)) | nested("prototypes", asdict(prototypes))


def layout(space: Space, settings: Settings) -> Layout:
    width, small = descriptor_width(descriptor_blocks, space, settings), space.miniature()
    inputs = context_rows(small.mean_shape, small.mean_shape, small.voxels, small).shape[1]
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

    def predict(hu: np.ndarray) -> np.ndarray:
        queries = projection(descriptor_blocks(hu, space.sparse_voxels, space, settings))
        votes = vote_map(prototypes.vote(queries, settings.neighbours), space)
        return _refined(hu, votes, networks, blend, space)

    return predict
