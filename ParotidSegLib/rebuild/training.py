"""Training the network, on a GPU if there is one. A run that is stopped goes on from its last checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..files import atomic
from ..network.design import Output
from .glands import Gland
from .samples import sample
from .torch_network import Muon, UNet

_BATCH = 4
_STEPS_A_CHECKPOINT = 100
_WEIGHT_DECAY = 0.05
_ENTROPY_WEIGHTS = {Output.GLAND: 4.0, Output.FOREIGN: 3.0, Output.MASS: 8.0, Output.LOST: 4.0}
_DICE_WEIGHTS = {Output.FOREIGN: 0.05, Output.MASS: 0.1, Output.LOST: 0.05}
"""Small beside the gland's weight of 1: these outputs are easier, and need no exact outline."""
_DICE_FLOOR_VOXELS = 60
"""About 1 ml, which gives an empty label a Dice and a gradient."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    """It is reached after a twentieth of the steps, and then falls evenly to 0."""

    def rate_at(self, step: int) -> float:
        return self.rate * min(20 * (step + 1) / self.steps, 1 - step / self.steps)


def loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and soft Dice: the gland's sample by sample, and the rare outputs' over the batch."""
    logits, truth = (maps.flatten(1, 3).transpose(1, 2).contiguous() for maps in (logits, truth))
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((0, 2))
    probability = logits.sigmoid()
    shared, total = 2 * (probability * truth).sum(2), (probability + truth).sum(2)
    gland = ((total - shared) / (total + _DICE_FLOOR_VOXELS))[:, Output.GLAND].mean()
    rare = (total - shared).sum(0) / (total.sum(0) + _DICE_FLOOR_VOXELS)
    return (
        gland
        + sum(weight * rare[output] for output, weight in _DICE_WEIGHTS.items())
        + sum(weight * entropy[output] for output, weight in _ENTROPY_WEIGHTS.items())
    )


def train(glands: Sequence[Gland], schedule: Schedule, checkpoint: Path, start: UNet | None = None) -> UNet:
    """A new network, from random weights or from those of `start`. Each step's samples depend only on its number."""
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = UNet().to(device, memory_format=torch.channels_last_3d)
    if start is not None:
        network.load_state_dict(start.state_dict())
    hidden = {weight for weight in network.layers.parameters() if weight.ndim > 1}
    optimisers = (
        Muon([weight for weight in network.parameters() if weight in hidden], schedule.rate, _WEIGHT_DECAY),
        torch.optim.AdamW([weight for weight in network.parameters() if weight not in hidden], weight_decay=0),
    )
    parts, done = (network, *optimisers), 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    bar = tqdm(range(done, schedule.steps), checkpoint.stem, schedule.steps, initial=done, mininterval=10)
    for step in bar:
        random = np.random.default_rng([schedule.steps, step])
        batch = [sample(glands[n], random) for n in random.integers(len(glands), size=_BATCH)]
        inputs, truth = (torch.from_numpy(np.stack(arrays)).to(device) for arrays in zip(*batch, strict=True))
        network.zero_grad()
        value = loss(network(inputs), truth)
        value.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            optimiser.step()
        bar.set_postfix(loss=value.item(), refresh=False)
        if (step + 1) % _STEPS_A_CHECKPOINT == 0 or step + 1 == schedule.steps:
            with atomic(checkpoint) as partial:
                torch.save((step + 1, [part.state_dict() for part in parts]), partial)
    return network.eval()
