"""An LSTM with idle units added up to a multiple of 16, at which oneDNN is a third faster."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Lstm


def pad_recurrences(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, Lstm):
            layer.kernel = _padded


def _padded(cell: nn.LSTM, x: Tensor) -> tuple[Tensor, Tensor]:
    units = cell.hidden_size
    idle, weights = -units % 16, [weight.to(x.dtype) for weight in cell.parameters()]
    if idle:
        gates = (weight.view(4, units, -1) for weight in weights)
        weights = [functional.pad(g, (0, idle * (n == 1), 0, idle)).flatten(0, 1) for n, g in enumerate(gates)]
        weights[2:] = [bias.flatten() for bias in weights[2:]]
    state = x.new_zeros(1, x.shape[0], units + idle)
    outputs, last, _ = torch.lstm(x, (state, state), weights, True, 1, 0.0, torch.is_grad_enabled(), False, True)
    return outputs[..., :units], last[0, :, :units]
