"""A copy of a trained network that is laid out for inference."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from amc_tasks.learning.fast.recurrence import pad_recurrences
from amc_tasks.models.layers import Conv, Dense, as_image, as_sequence
from amc_tasks.models.network import Network

_ONE = [1, 1]
_RELU: tuple[str, list[float], str] = ("relu", [], "")


class _FusedConv(nn.Module):
    def __init__(self, layer: Conv) -> None:
        super().__init__()
        self._geometry = list(layer.padding), _ONE, list(layer.dilation), 1
        self._plain, self._bias = layer.weight, layer.bias
        self._packed: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        image, geometry = as_image(x.to(self._bias.dtype)), self._geometry
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_convolution_weight(self._plain, *geometry, list(image.shape))
        return as_sequence(torch.ops.mkldnn._convolution_pointwise(image, self._packed, self._bias, *geometry, *_RELU))


class _FusedDense(nn.Module):
    def __init__(self, layer: Dense, frames: int) -> None:
        super().__init__()
        self._packed, self._bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight, frames), layer.bias

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten(1).to(self._bias.dtype)
        activated: Tensor = torch.ops.mkldnn._linear_pointwise(flat, self._packed, self._bias, *_RELU)
        return activated


def fused(network: Network, frames: int) -> Network:
    """For inference on a CPU: each layer and its ReLU in one oneDNN call, on weights packed once."""
    copy = deepcopy(network)
    pad_recurrences(copy)
    for parent in list(copy.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Conv):
                setattr(parent, name, _FusedConv(layer))
            elif isinstance(layer, Dense):
                setattr(parent, name, _FusedDense(layer, frames))
    return copy
