"""The default method: Wachinger's votes feed a second stage like Fritscher's, which a small perceptron learns."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ..features.patches import NEIGHBOURS, gather, overlap_mean
from ..progress import Progress, span
from ..settings import Settings
from . import Arrays, Predictor, nested, network, part
from .descriptor import Projection
from .folds import FOLDS, patient_folds
from .fusion_features import LABEL_PATCH, context_rows, descriptor_blocks, doubtful_voxels, vote_map
from .isolation import learner_processes
from .prototypes import Clustering, Prototypes
from .space import Example, Space

_DIMENSIONS = 40
_FITTING_PATCHES = 20_000
_MOST_PATCHES = 600_000
_MOST_ROWS = 500_000
_CUTS = np.arange(0.34, 0.51, 0.02)
_BLENDS = (0.5, 0.75, 1.0)


def _refined(hu: np.ndarray, votes: np.ndarray, networks: Sequence[Arrays], space: Space) -> np.ndarray:
    """The second stage labels each voxel's 27 neighbours; its overlapping answers are averaged."""
    voxels = doubtful_voxels(votes)
    rows = context_rows(hu, votes, voxels, space)
    patches = np.mean([network.run(layers, rows) for layers in networks], axis=0)
    return overlap_mean(patches, np.ones(1), voxels, NEIGHBOURS, space.grid.shape)


def _dice(mask: np.ndarray, gland: np.ndarray) -> float:
    return float(2 * gland[mask].sum() / (mask.sum() + gland.sum() + 1e-9))


def _trust(dice: np.ndarray) -> np.ndarray:
    """A contour counts less the further its agreement with the other patients' falls below the usual."""
    return np.clip(1 - (np.median(dice) - 0.06 - dice) / 0.12, 0.1, 1)


def train(examples: Sequence[Example], space: Space, settings: Settings, progress: Progress) -> Arrays:
    random, folds = np.random.default_rng(0), patient_folds(examples)
    patients = np.array([example.patient for example in examples])
    images = [space.hu(example.region) for example in examples]
    glands = [example.gland(space.grid) for example in examples]
    some = random.permutation(len(images))[:50]
    samples = [
        descriptor_blocks(images[n], space.sampled_voxels(_FITTING_PATCHES // len(some), random), space, settings)
        for n in some
    ]
    projection = Projection.fitting(samples, _DIMENSIONS)
    count = min(len(space.alternate_voxels), _MOST_PATCHES // len(images))
    queries, descriptors, labels = [], [], []
    for hu, gland in zip(images, glands, strict=True):
        progress(0.1 + 0.15 * len(queries) / len(images), "Describing the atlas's patches")
        queries.append(projection(descriptor_blocks(hu, space.alternate_voxels, space, settings)))
        chosen = random.permutation(len(space.alternate_voxels))[:count]
        descriptors.append(queries[-1][chosen])
        labels.append(gather(np.rint(255 * gland).astype(np.uint8), space.alternate_voxels[chosen], LABEL_PATCH))
    progress(0.25, "Merging the patches into prototypes")
    clustering = Clustering(np.vstack(descriptors), np.vstack(labels), patients.repeat(count))
    del descriptors, labels

    def unseen_votes(trust: np.ndarray, steps: Progress) -> tuple[Prototypes, list[np.ndarray]]:
        """The votes for each image, without its own patient's labels."""
        prototypes, maps = clustering.prototypes(trust.repeat(count)), {}
        for patient in np.unique(patients):
            steps(len(maps) / len(images), "Voting on each case without it")
            share = clustering.share(patient, trust.repeat(count))
            for n in np.flatnonzero(patients == patient):
                maps[n] = vote_map(prototypes.vote(queries[n], settings.neighbours, share), space)
        return prototypes, [maps[n] for n in range(len(images))]

    _, votes = unseen_votes(np.ones(len(images)), span(progress, 0.35, 0.45))
    trust = _trust(np.array([_dice(map_ > 0.4, gland) for map_, gland in zip(votes, glands, strict=True)]))
    prototypes, votes = unseen_votes(trust, span(progress, 0.45, 0.6))

    rows, truth = [], []
    for hu, map_, gland, weight in zip(images, votes, glands, trust, strict=True):
        progress(0.6 + 0.1 * len(rows) / len(images), "Preparing the second stage")
        voxels = random.permutation(doubtful_voxels(map_))
        voxels = voxels[: int(weight * min(len(voxels), _MOST_ROWS // len(images)))]
        rows.append(context_rows(hu, map_, voxels, space).astype(np.float16))
        truth.append(gather(gland > 0.5, voxels, NEIGHBOURS))
    rounds = int(np.clip(ROUNDS * np.sqrt(len(images)), 12, 200))
    jobs = [
        (*(np.vstack([parts[n] for n in np.flatnonzero(folds != fold)]) for parts in (rows, truth)), rounds, fold)
        for fold in range(FOLDS)
    ]
    del rows
    with learner_processes(FOLDS) as learn:
        networks = learn("fit_network", jobs, span(progress, 0.7, 0.95), "Training the second stage")

    scores = np.zeros((len(_BLENDS), len(_CUTS)))
    for n in range(len(images)):
        progress(0.95 + 0.05 * n / len(images), "Calibrating the cut")
        refined = _refined(images[n], votes[n], [networks[folds[n]]], space)
        blends = [blend * refined + (1 - blend) * votes[n] for blend in _BLENDS]
        scores += trust[n] * np.array([[_dice(map_ > cut, glands[n] > 0.5) for cut in _CUTS] for map_ in blends])
    blend, cut = np.unravel_index(scores.argmax(), scores.shape)
    arrays = {"cut": np.array(_CUTS[cut]), "blend": np.array(_BLENDS[blend])}
    for fold, layers in enumerate(networks):
        arrays |= nested(f"network{fold}", layers)
    return arrays | nested("projection", asdict(projection)) | nested("prototypes", asdict(prototypes))


ROUNDS = 6


def predictor(arrays: Arrays, space: Space, settings: Settings) -> Predictor:
    projection, prototypes = Projection(**part("projection", arrays)), Prototypes(**part("prototypes", arrays))
    networks, blend = [part(f"network{fold}", arrays) for fold in range(FOLDS)], float(arrays["blend"])

    def predict(hu: np.ndarray) -> np.ndarray:
        queries = projection(descriptor_blocks(hu, space.alternate_voxels, space, settings))
        votes = vote_map(prototypes.vote(queries, settings.neighbours), space)
        return blend * _refined(hu, votes, networks, space) + (1 - blend) * votes

    return predict
