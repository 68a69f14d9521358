"""The layers that the architectures share. Activations are (batch, time, channels): channels last."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL_OFFSETS = 2**20
_MASK_STRIDE = 257  # shares no factor with a layer's width, so that frames drop different units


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
        if len(self._pool) < needed:
            uniform = torch.rand(needed, generator=torch.Generator().manual_seed(self._pool_seed))
            self._pool = (kept * (uniform >= self.dropout)).to(like)
        offset = int(torch.randint(_POOL_OFFSETS, ()))
        return self._pool.as_strided(like.shape, (_MASK_STRIDE, *like.stride()[1:]), offset)


class Dense(_Rectified):
    """A fully connected layer on the flattened input."""

    def __init__(self, inputs: int, units: int, dropout: float = 0.0) -> None:
        super().__init__(torch.empty(units, inputs), dropout)

    def forward(self, x: Tensor) -> Tensor:
        active = functional.linear(x.flatten(1), self.weight, self.bias).relu_()
        return active * self.mask(active, 1 / (1 - self.dropout)) if self.is_dropping else active


class Conv(_Rectified):
    """A convolution over time. It is unpadded unless `same` is set."""

    def __init__(self, inputs: int, maps: int, width: int, dropout: float = 0.0, same: bool = False) -> None:
        super().__init__(torch.empty(maps, inputs, 1, width, memory_format=torch.channels_last), dropout)
        self.padding = (0, width // 2 if same else 0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_dropping:
            return as_sequence(functional.conv2d(as_image(x), self.weight, self.bias, padding=self.padding).relu_())
        # There are far more outputs than weights. So dropout's gain goes on the weights, and its mask
        # is hidden from autograd, rightly: the ReLU passes no gradient where its output is zero.
        gain = 1 / (1 - self.dropout)
        maps = functional.conv2d(as_image(x), gain * self.weight, gain * self.bias, padding=self.padding)
        maps.detach().mul_(self.mask(maps, 1))
        return as_sequence(maps.relu_())


class Lstm(nn.Module):
    """Returns the last output, or all. It starts as Keras's does: orthogonal, with the forget gate open."""

    def __init__(self, inputs: int, units: int, sequence: bool = False) -> None:
        super().__init__()
        self.sequence = sequence
        self.cell = nn.LSTM(inputs, units, batch_first=True)
        input_weight, state_weight, bias, second_bias = self.cell.parameters()
        nn.init.xavier_uniform_(input_weight)
        nn.init.orthogonal_(state_weight)
        nn.init.zeros_(second_bias).requires_grad_(False)
        nn.init.zeros_(bias).data[units : 2 * units] = 1

    def forward(self, x: Tensor) -> Tensor:
        bf16 = x.is_cpu and torch.is_autocast_enabled("cpu")
        with torch.autocast(x.device.type, enabled=False):
            if x.is_cpu:
                outputs, last = self._padded(x.to(torch.bfloat16 if bf16 else torch.float32))
            else:  # cuDNN has no backward pass in eval mode; with no dropout, the modes are the same
                outputs, (last, _) = self.cell.train(torch.is_grad_enabled())(x.float())
        return (outputs if self.sequence else last[0])[..., : self.cell.hidden_size]

    def _padded(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The same LSTM with idle units added up to a multiple of 16, at which oneDNN is a third faster."""
        units = self.cell.hidden_size
        idle, weights = -units % 16, [weight.to(x.dtype) for weight in self.cell.parameters()]
        if idle:
            gates = (weight.view(4, units, -1) for weight in weights)
            weights = [functional.pad(g, (0, idle * (n == 1), 0, idle)).flatten(0, 1) for n, g in enumerate(gates)]
            weights[2:] = [bias.flatten() for bias in weights[2:]]
        state = x.new_zeros(1, x.shape[0], units + idle)
        outputs, last, _ = torch.lstm(x, (state, state), weights, True, 1, 0.0, torch.is_grad_enabled(), False, True)
        return outputs, last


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
