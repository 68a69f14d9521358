"""An architecture behind its front end, so that gradients reach the samples as they were received."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from amc_tasks.models.layers import Conv, Dense

Architecture = Callable[[int, int], nn.Module]


class Network(nn.Module):
    """Complex frames (batch, length) to logits. The architecture sees real features (batch, length, 2)."""

    scale: Tensor

    def __init__(self, length: int, classes: int, architecture: Architecture, features: str, scaling: str) -> None:
        super().__init__()
        self.features, self.scaling, self.bf16 = features, scaling, False
        self.pieces = 1  # into which its training cuts a batch
        self.register_buffer("scale", torch.ones(()))
        self.body = architecture(length, classes)

    def calibrate(self, mean_power: float, length: int) -> None:
        """Fix the one constant that gives the training set's features unit mean power."""
        if self.scaling != "none":
            power = mean_power if self.scaling == "constant" else 1.0
            self.scale.fill_((power * (length if self.features == "dft" else 1)) ** -0.5)

    def use_bf16(self) -> Self:
        """Layers of our own then hold bf16 weights, and autocast sees to any others."""
        self.bf16 = True
        for layer in self.modules():
            if isinstance(layer, Conv | Dense):
                layer.bfloat16()
        return self

    def front_end(self, frames: Tensor) -> Tensor:
        if self.scaling == "frame":
            frames = frames - frames.mean(1, keepdim=True)
        if self.scaling in ("frame", "power"):
            power = 2 * torch.view_as_real(frames).square().mean((1, 2))
            # A power that overflows must give NaN, and not a frame of zeros that looks valid.
            frames = frames * (power.clamp_min(1e-36).rsqrt() + 0 * power)[:, None]
        if self.scaling == "radioml":
            frames = frames / frames.abs().sum(1, keepdim=True)
        return torch.view_as_real(torch.fft.fft(frames) if self.features == "dft" else frames) * self.scale

    def classify(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False):
            logits: Tensor = self.body(features)
        return logits.float()

    def forward(self, frames: Tensor) -> Tensor:
        return self.classify(self.front_end(frames))


def with_weights(network: Callable[[int, int], Network], trained: Mapping[str, NDArray[Any]]) -> Network:
    """The network that a training made, in fp32 and ready to classify."""
    with torch.random.fork_rng([]):
        built = network(int(trained["frame_length"]), len(trained["classes"]))
    built.load_state_dict(from_arrays(trained, "weights/"))
    return built.eval().requires_grad_(False)


def to_arrays(state: Mapping[str, Tensor], prefix: str) -> dict[str, NDArray[Any]]:
    return {prefix + name: tensor.detach().cpu().numpy().copy() for name, tensor in state.items()}


def from_arrays(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, Tensor]:
    return {n.removeprefix(prefix): torch.from_numpy(np.array(a)) for n, a in arrays.items() if n.startswith(prefix)}
