"""Turns the gradients of a batch's pieces into new weights."""

import math
from collections.abc import Sequence
from itertools import accumulate
from types import EllipsisType

import torch
from torch import Tensor, nn

from amc_tasks.learning.adam import Adam
from amc_tasks.learning.muon import Muon
from amc_tasks.learning.pieces import in_pieces

_BLOCK_WEIGHTS = 2**17  # few enough to stay in a core's cache from the sum to the step

Gradients = Sequence[Tensor]  # one for each trained parameter


class Updates:
    """Keeps fp32 masters of the weights, which small steps can still change if the network's own are bf16."""

    def __init__(self, network: nn.Module, optimiser: str) -> None:
        trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
        self.names, self.parameters = list(trained), list(trained.values())
        matrices = [number for number, parameter in enumerate(self.parameters) if parameter.ndim > 1]
        hidden = matrices[:-1] if optimiser == "muon" else []  # biases and the output layer are always Adam's
        small, self._blocks = [], []
        for number, parameter in enumerate(self.parameters):
            if number in hidden:
                self._blocks.append(_Block(self.parameters, [(number, ...)], Muon))
            elif parameter.numel() <= _BLOCK_WEIGHTS:
                small.append((number, ...))
            else:
                height = math.ceil(len(parameter) * _BLOCK_WEIGHTS / parameter.numel())
                bands = (slice(start, start + height) for start in range(0, len(parameter), height))
                self._blocks += [_Block(self.parameters, [(number, rows)], Adam) for rows in bands]
        self._blocks += [_Block(self.parameters, small, Adam)] if small else []
        self._is_large = sum(parameter.numel() for parameter in self.parameters) > 2 * _BLOCK_WEIGHTS

    def step(self, pieces: Sequence[Gradients], rate: float) -> None:
        if self._is_large:
            in_pieces(lambda block: block.step(pieces, rate), self._blocks)
        else:  # threads would only queue for Python
            for block in self._blocks:
                block.step(pieces, rate)

    def masters(self) -> dict[str, Tensor]:
        whole = [torch.empty_like(own, dtype=torch.promote_types(own.dtype, torch.float32)) for own in self.parameters]
        for block in self._blocks:
            for (number, rows), master in zip(block.members, block.masters, strict=True):
                _real(whole[number])[rows] = master
        return dict(zip(self.names, whole, strict=True))

    def state(self) -> dict[str, Tensor]:
        """The tensors that a checkpoint saves, and that a resumed training writes back into."""
        return {
            f"{number}/{name}": tensor
            for number, block in enumerate(self._blocks)
            for name, tensor in (block.optimiser.state | {"weights": block.optimiser.weights}).items()
        }


class _Block:
    """Some parameters, or some rows of one, in a flat buffer under one optimiser."""

    def __init__(
        self, parameters: Sequence[Tensor], members: Sequence[tuple[int, slice | EllipsisType]], kind: type[Adam | Muon]
    ) -> None:
        self.members, self._parameters = members, parameters
        shaped = [torch.empty_like(_real(parameters[number].detach())[rows]) for number, rows in members]
        *offsets, size = accumulate((part.numel() for part in shaped), initial=0)
        weights, gradient = (torch.zeros(size, device=shaped[0].device) for _ in range(2))
        self.masters, self._sums = (
            [flat.as_strided(part.shape, part.stride(), offset) for part, offset in zip(shaped, offsets, strict=True)]
            for flat in (weights, gradient)
        )
        for (number, rows), master in zip(members, self.masters, strict=True):
            master.copy_(_real(parameters[number].detach())[rows])
        shape = (len(shaped[0]), -1) if kind is Muon else (-1,)
        self.optimiser, self._gradient = kind(weights.view(shape)), gradient.view(shape)

    @torch.no_grad()
    def step(self, pieces: Sequence[Gradients], rate: float) -> None:
        for (number, rows), total in zip(self.members, self._sums, strict=True):
            total.copy_(_real(pieces[0][number])[rows])
            for gradients in pieces[1:]:
                total.add_(_real(gradients[number])[rows])
        self.optimiser.step(self._gradient, rate)
        for (number, rows), master in zip(self.members, self.masters, strict=True):
            _real(self._parameters[number])[rows] = master


def _real(tensor: Tensor) -> Tensor:
    """A complex weight is optimised as its real and imaginary parts."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
