"""A plain convolutional network in 8-bit integers, less the units that never fire."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.learning.fast.rounding import Rounded, round_against, round_along_time
from amc_tasks.models.layers import Conv, Dense, as_image, as_sequence
from amc_tasks.models.network import Network

Classify = Callable[[Tensor], Tensor]

_TOP, _INPUT_ZERO = 255, 128
_FINE_STEPS = 16  # into which two more input channels cut each step of the first two
_HEADROOM = 1.4
_QUIETEST = 0.2  # a map that the examples hardly excite still gets this share of the layer's range
_MAPS_IN_A_BLOCK = 8  # the kernels work on whole blocks, so a finer cut saves nothing
_EXAMPLE_SAMPLES, _ROUNDING_EXAMPLES = 2**15, 2**12
_BURST_SAMPLES = 16
_ONE = [1, 1]


def is_quantisable(network: Network) -> bool:
    """Convolutions, one dense layer and the logits, on IQ: a DFT's small bins matter, and 8 bits lose them."""
    layers = list(network.body) if isinstance(network.body, nn.Sequential) else []
    fits = len(layers) > 2 and type(layers[-2]) is Dense and all(type(c) is Conv and c.is_plain for c in layers[:-2])
    return fits and network.features == "iq"


def largest_safe_weight() -> int:
    """127, or 63 where the sum of two products would overflow."""
    highest = Rounded(torch.full((16, 64), 127, dtype=torch.int8), torch.ones(16))
    counts = torch.full((4, 64), _TOP, dtype=torch.uint8)
    return 127 if _dense(highest, torch.zeros(16), len(counts))(counts).min() == 64 * 127 * _TOP else 63


def in_int8(network: Network, length: int, batch_size: int, largest_weight: int, exact: Classify) -> Classify:
    """Features to logits: in fine steps for steady signals, in coarser ones for bursts, and `exact` beyond those."""

    @cache
    def for_bursts() -> Classify:
        return _Quantised(network, _examples(network, length, bursts=True), batch_size, largest_weight, exact)

    steady = _examples(network, length, bursts=False)
    return _Quantised(network, steady, batch_size, largest_weight, lambda features: for_bursts()(features))


class _Quantised:
    """Each map's range comes from the examples. A frame that exceeds one goes to `fallback`."""

    def __init__(
        self, network: Network, examples: Tensor, batch_size: int, largest_weight: int, fallback: Classify
    ) -> None:
        *convolutions, dense, self._logits = network.body.children()
        self._fallback, self._batch_size = fallback, batch_size
        self._convolutions: list[tuple[Any, ...]] = []
        active = examples
        self._input_step = _HEADROOM * float(active.abs().max()) / _INPUT_ZERO
        # Of the layer's input: which of its channels are kept, what one count is worth in each, and examples.
        kept, steps = torch.tensor([0, 1, 0, 1]), self._input_step / torch.tensor([1, 1, _FINE_STEPS, _FINE_STEPS])
        counts, zero = self._counts(active).float() - _INPUT_ZERO, _INPUT_ZERO
        for layer in convolutions:
            assert isinstance(layer, Conv)
            shape = [batch_size, len(kept), 1, active.shape[1]]
            active = as_sequence(functional.conv2d(as_image(active), layer.weight, layer.bias))
            peaks = active.amax((0, 1))
            live = _live(peaks)
            next_steps = _HEADROOM * peaks[live].clamp_min(_QUIETEST * peaks.max().abs() + 1e-30) / _TOP
            # Steps are folded into the weights, so that every activation counts in ones.
            weight = layer.weight[live][:, kept, 0] * steps[:, None] / next_steps[:, None, None]
            rounded = round_against(weight.flatten(1), _windows(counts, weight.shape[2]), largest_weight)
            values, geometry = rounded.values.view_as(weight)[:, :, None], (_ONE, [0, 0], _ONE, 1)
            packed = torch.ops.onednn.qconv_prepack(values, rounded.scales, 1.0, 0, *geometry, shape)
            bias = layer.bias[live] / next_steps - zero * rounded.scales * rounded.values.sum(1)
            self._convolutions.append((1.0, 0, packed, rounded.scales, rounded.zero_points, bias, *geometry))
            kept, steps, counts, zero = live, next_steps, active.relu_()[..., live] / next_steps, 0
        assert isinstance(dense, Dense)
        weight = dense.weight.view(len(dense.weight), *active.shape[1:])[..., kept] * steps
        self._dense = _dense(round_along_time(weight, largest_weight), dense.bias, batch_size)

    def __call__(self, features: Tensor) -> Tensor:
        counts = self._counts(features)
        clipped = np.maximum(_peaks(counts), _peaks(_TOP - counts)) == _TOP
        if clipped.mean() > 0.5:
            return self._fallback(features)
        hidden, peaks = zip(*map(self._hidden, counts.split(self._batch_size)), strict=True)
        logits: Tensor = self._logits(torch.cat(hidden))
        if len(rows := torch.from_numpy(np.flatnonzero(clipped | (np.concatenate(peaks) == _TOP)))):
            logits[rows] = self._fallback(features[rows])
        return logits

    def _counts(self, features: Tensor) -> Tensor:
        """I and Q in whole steps, and then what those leave over. The kernels pad two channels to four anyway."""
        exact = (features / self._input_step).nan_to_num_(0).clamp_(-_INPUT_ZERO, _TOP - _INPUT_ZERO)
        whole = exact.round()
        parts = (part.add_(_INPUT_ZERO + 0.5).to(torch.uint8) for part in (exact.sub_(whole).mul_(_FINE_STEPS), whole))
        fine, coarse = (part.view(torch.int16) for part in parts)  # a pair moves as one number
        return torch.cat([coarse, fine], dim=2).view(torch.uint8)

    def _hidden(self, counts: Tensor) -> tuple[Tensor, Any]:
        """The dense layer's output, and each frame's highest count on the way."""
        peaks = []
        for layer in self._convolutions:  # an unsigned output is its own ReLU
            counts = as_sequence(
                torch.ops.onednn.qconv_pointwise(as_image(counts), *layer, 1.0, 0, None, "none", [], "")
            )
            peaks.append(_peaks(counts))
        return self._dense(counts.flatten(1)), np.max(peaks, axis=0)


def _dense(weights: Rounded, bias: Tensor, batch_size: int) -> Classify:
    packed = torch.ops.onednn.qlinear_prepack(weights.values, [batch_size, weights.values.shape[1]])
    layer: tuple[Any, ...] = (
        1.0,
        0,
        packed,
        weights.scales,
        weights.zero_points,
        bias,
        1.0,
        0,
        torch.float32,
        "relu",
        [],
        "",
    )
    return lambda counts: torch.ops.onednn.qlinear_pointwise(counts, *layer)


def _live(peaks: Tensor) -> Tensor:
    """The maps that fired and, to fill the last block, those that came nearest."""
    blocks = max(1, -(-int((peaks > 0).sum()) // _MAPS_IN_A_BLOCK))
    return peaks.argsort(descending=True, stable=True)[: blocks * _MAPS_IN_A_BLOCK].sort().values


def _windows(counts: Tensor, width: int) -> Tensor:
    """Some of the stretches that a convolution reads, as rows of (maps, width)."""
    windows = counts.unfold(1, width, 1)
    return windows[:, :: max(1, windows.shape[0] * windows.shape[1] // _ROUNDING_EXAMPLES)].flatten(0, 1).flatten(1)


def _peaks(counts: Tensor) -> Any:
    return counts.flatten(1).numpy().max(1)


def _examples(network: Network, length: int, bursts: bool) -> Tensor:
    """Features of Gaussian noise at the training power, from one tone to white, and anywhere in the band."""
    frames, stream = max(8, _EXAMPLE_SAMPLES // length), rng(0, "probe")
    widths = np.where(np.arange(frames) % 2, np.geomspace(1, length, frames), 0.6)[:, None] / length
    inside = np.abs(np.fft.fftfreq(length) - np.linspace(-1, 1, frames)[:, None] ** 3 / 2.1) <= widths
    noise = np.fft.ifft(complex_normal(stream, frames, length) * inside)
    if bursts:
        noise[::3] *= np.exp(-np.arange(length) / _BURST_SAMPLES)
    features = network.front_end(torch.tensor(noise, dtype=torch.complex64))
    return features / (2 * features.square().mean((1, 2), keepdim=True)).sqrt().clamp_min(1e-30)
