"""The layers that the architectures share. Activations are (batch, time, channels): channels last."""

import random
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL_OFFSETS = 2**20
_MASK_STRIDE = 257  # shares no factor with a layer's width, so that frames drop different units

dropout_draws: ContextVar[random.Random] = ContextVar("dropout_draws")  # a training gives each piece its own


class _Rectified(nn.Module):
    """Weights, ReLU and dropout. Masks are cut from a pool drawn once: fresh ones take half of a step."""

    def __init__(self, weight: Tensor, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(weight))
        self.bias = nn.Parameter(torch.zeros(len(weight)))
        self.dropout = dropout
        self._pool, self._pool_seed = torch.empty(0), int(torch.randint(2**62, ()))

    @property
    def is_dropping(self) -> bool:
        return self.training and self.dropout > 0

    def mask(self, like: Tensor, kept: float) -> Tensor:
        """0 for a dropped unit and `kept` for the others."""
        needed = _POOL_OFFSETS + len(like) * _MASK_STRIDE + like.stride(0)
        if len(pool := self._pool) < needed:  # a longer pool starts with the shorter, so threads may race here
            uniform = torch.rand(needed, generator=torch.Generator().manual_seed(self._pool_seed))
            pool = self._pool = (kept * (uniform >= self.dropout)).to(like)
        offset = dropout_draws.get().randrange(_POOL_OFFSETS)
        return pool.as_strided(like.shape, (_MASK_STRIDE, *like.stride()[1:]), offset)


class Dense(_Rectified):
    """A fully connected layer on the flattened input."""

    def __init__(self, inputs: int, units: int, dropout: float = 0.0) -> None:
        super().__init__(torch.empty(units, inputs), dropout)

    def forward(self, x: Tensor) -> Tensor:
        active = functional.linear(x.flatten(1), self.weight, self.bias).relu_()
        return active * self.mask(active, 1 / (1 - self.dropout)) if self.is_dropping else active


class SeluDense(_Rectified):
    """The same, with SELU in the place of ReLU."""

    def __init__(self, inputs: int, units: int, dropout: float = 0.0) -> None:
        super().__init__(torch.empty(units, inputs), dropout)

    def forward(self, x: Tensor) -> Tensor:
        active = functional.selu(functional.linear(x.flatten(1), self.weight, self.bias))
        return active * self.mask(active, 1 / (1 - self.dropout)) if self.is_dropping else active


class Conv(_Rectified):
    """A convolution over time. It is unpadded unless `same` is set."""

    def __init__(
        self, inputs: int, maps: int, width: int, dropout: float = 0.0, same: bool = False, dilation: int = 1
    ) -> None:
        super().__init__(torch.empty(maps, inputs, 1, width, memory_format=torch.channels_last), dropout)
        self.padding, self.dilation = (0, dilation * (width // 2) if same else 0), (1, dilation)
        self.is_plain = not same and dilation == 1
        # The tuned path may put another in its place.
        self.kernel: Callable[..., Tensor] = partial(functional.conv2d, padding=self.padding, dilation=self.dilation)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_dropping:
            return as_sequence(self.kernel(as_image(x), self.weight, self.bias).relu_())
        # There are far more outputs than weights. So dropout's gain goes on the weights, and its mask
        # is hidden from autograd, rightly: the ReLU passes no gradient where its output is zero.
        gain = 1 / (1 - self.dropout)
        maps = self.kernel(as_image(x), gain * self.weight, gain * self.bias)
        maps.detach().mul_(self.mask(maps, 1))
        return as_sequence(maps.relu_())


class Lstm(nn.Module):
    """Returns the last output, or all. It starts as Keras's does: orthogonal, with the forget gate open."""

    def __init__(self, inputs: int, units: int, sequence: bool = False) -> None:
        super().__init__()
        self.sequence = sequence
        self.cell = nn.LSTM(inputs, units, batch_first=True)
        self.kernel: Callable[[nn.LSTM, Tensor], tuple[Tensor, Tensor]] = _recur  # the tuned path has another
        input_weight, state_weight, bias, second_bias = self.cell.parameters()
        nn.init.xavier_uniform_(input_weight)
        nn.init.orthogonal_(state_weight)
        nn.init.zeros_(second_bias).requires_grad_(False)
        nn.init.zeros_(bias).data[units : 2 * units] = 1

    def forward(self, x: Tensor) -> Tensor:
        bf16 = x.is_cpu and torch.is_autocast_enabled("cpu")
        with torch.autocast(x.device.type, enabled=False):
            outputs, last = self.kernel(self.cell, x.to(torch.bfloat16 if bf16 else torch.float32))
        return outputs if self.sequence else last


def _recur(cell: nn.LSTM, x: Tensor) -> tuple[Tensor, Tensor]:
    """All outputs, and the last."""
    if not x.is_cpu:  # cuDNN has no backward pass in eval mode; with no dropout, the modes are the same
        cell.train(torch.is_grad_enabled())
    outputs, (last, _) = cell(x)
    return outputs, last[0]


class Logits(nn.Linear):
    """The output layer. It stays in fp32, since decisions turn on small differences between its outputs."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


def as_image(sequence: Tensor) -> Tensor:
    """(batch, time, channels) as the channels-last (batch, channels, 1, time) that oneDNN likes. No copy."""
    return sequence.contiguous().unsqueeze(1).permute(0, 3, 1, 2)


def as_sequence(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(1)
