"""The layers that the architectures share. Activations are (batch, time, channels): channels last."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL_OFFSETS = 2**20
_MASK_STRIDE = 257  # shares no factor with a layer's width, so that frames drop different units


class MaskPool(nn.Module):
    """Dropout masks, cut at random from a pool drawn once. Drawing each afresh takes half of a step."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self._pool = torch.empty(0)
        self._seed = int(torch.randint(2**62, ()))

    @property
    def gain(self) -> float:
        """What keeps the mean activation the same while units are dropped."""
        return 1 / (1 - self.dropout) if self.training else 1.0

    def forward(self, before_relu: Tensor) -> Tensor:
        if self.training and self.dropout:
            # Unseen by autograd, and rightly: the ReLU passes no gradient where its output is zero.
            before_relu.detach().mul_(self._mask(before_relu))
        return before_relu.relu_()

    def _mask(self, like: Tensor) -> Tensor:
        frames, width = len(like), like[0].numel()
        needed = _POOL_OFFSETS + frames * _MASK_STRIDE + width
        if len(self._pool) < needed:
            uniform = torch.rand(needed, generator=torch.Generator().manual_seed(self._seed))
            self._pool = (uniform >= self.dropout).to(like)
        # Laid out in memory as the activation is, so that the product runs straight through both.
        return self._pool.as_strided(
            like.shape, (_MASK_STRIDE, *like.stride()[1:]), int(torch.randint(_POOL_OFFSETS, ()))
        )


class Dense(nn.Module):
    """A fully connected layer with ReLU and dropout, on the flattened input."""

    def __init__(self, inputs: int, units: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(units, inputs)))
        self.bias = nn.Parameter(torch.zeros(units))
        self.activate = MaskPool(dropout)

    def forward(self, x: Tensor) -> Tensor:
        gain = self.activate.gain
        before_relu = torch.addmm(self.bias, x.flatten(1), self.weight.T, beta=gain, alpha=gain)
        activated: Tensor = self.activate(before_relu)
        return activated


class Conv(nn.Module):
    """A convolution over time with ReLU and dropout. It is unpadded unless `same` is set."""

    def __init__(self, inputs: int, maps: int, width: int, dropout: float = 0.0, same: bool = False) -> None:
        super().__init__()
        weight = nn.init.xavier_uniform_(torch.empty(maps, inputs, 1, width))
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last))
        self.bias = nn.Parameter(torch.zeros(maps))
        self.padding = (0, width // 2 if same else 0)
        self.activate = MaskPool(dropout)

    def forward(self, x: Tensor) -> Tensor:
        gain = self.activate.gain
        weight, bias = (self.weight, self.bias) if gain == 1 else (self.weight * gain, self.bias * gain)
        return as_sequence(self.activate(functional.conv2d(as_image(x), weight, bias, padding=self.padding)))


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
        idle = -self.cell.hidden_size % 16
        weights = [
            functional.pad(weight.unflatten(0, (4, -1)).transpose(1, -1), (0, idle)).transpose(1, -1).flatten(0, 1)
            for weight in self.cell.parameters()
        ]
        weights[1] = functional.pad(weights[1], (0, idle))
        state = x.new_zeros(1, len(x), self.cell.hidden_size + idle)
        flat = [weight.to(x.dtype).contiguous() for weight in weights]
        outputs, last, _ = torch.lstm(x, (state, state), flat, True, 1, 0.0, torch.is_grad_enabled(), False, True)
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
