"""The network in PyTorch, and the optimiser that trains it."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from ..network.design import LEVELS, Output

_RARE_LOGIT = -4.0
"""Every output starts near its share of the voxels."""


class _Layer(nn.Module):
    """A convolution with batch normalisation."""

    def __init__(self, before: int, after: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(before, after, size, stride, size // 2, bias=False)
        self.norm = nn.BatchNorm3d(after)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(self.convolution(maps))

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights and biases of the one convolution that does the same."""
        return nn.utils.fuse_conv_bn_weights(
            self.convolution.weight,
            None,
            self.norm.running_mean,
            self.norm.running_var,
            self.norm.eps,
            self.norm.weight,
            self.norm.bias,
        )


class UNet(nn.Module):
    """The twin of `network.unet.logits`. Arrays are (sample, z, y, x, channel)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers, before = nn.ModuleDict(), 3
        for level, (channels, count) in enumerate(LEVELS):
            for n in range(count):
                self.layers[f"down{level}_{n}"] = _Layer(before, channels, stride=2 if level and not n else 1)
                before = channels
        for level, (channels, count) in reversed(list(enumerate(LEVELS[:-1]))):
            self.layers[f"narrow{level}"], before = _Layer(before, channels, size=1), channels
            for n in range(count):
                self.layers[f"up{level}_{n}"] = _Layer(channels, channels)
        self.head = nn.Conv3d(before, len(Output), 1)
        nn.init.constant_(self.head.bias, _RARE_LOGIT)

    def forward(self, inputs: Tensor) -> Tensor:
        maps, skips = inputs.permute(0, 4, 1, 2, 3), []
        for level, (_, count) in enumerate(LEVELS):
            for n in range(count):
                maps = self.layers[f"down{level}_{n}"](maps).relu_()
            skips.append(maps)
        for level, (_, count) in reversed(list(enumerate(LEVELS[:-1]))):
            maps = skips[level] + nn.functional.interpolate(self.layers[f"narrow{level}"](maps), scale_factor=2.0)
            for n in range(count):
                maps = self.layers[f"up{level}_{n}"](maps).relu_()
        return self.head(maps).permute(0, 2, 3, 4, 1)

    def arrays(self) -> dict[str, np.ndarray]:
        """Each layer as one matrix: a row for each (z, y, x, channel) of its window, then the biases."""
        layers = {name: layer.folded() for name, layer in self.layers.items()}
        layers["head"] = self.head.weight, self.head.bias
        return {
            name: torch.vstack([weights.permute(2, 3, 4, 1, 0).flatten(0, 3), biases]).numpy(force=True)
            for name, (weights, biases) in layers.items()
        }


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made nearly orthogonal (Keller Jordan's Muon), scaled to the size of Adam's.

    PyTorch's own takes no convolutions, and works in bfloat16, which most CPUs do slowly.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.1)
                update = weight.grad.lerp(momentum, 0.9).flatten(1)
                update /= update.norm() + 1e-12
                for _ in range(5):  # Newton-Schulz steps, which draw every singular value towards 1
                    gram = update @ update.T
                    update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.view(weight.shape), alpha=group["lr"] * 0.2 * update.shape[1] ** 0.5)
