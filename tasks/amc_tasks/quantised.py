"""A plain convolutional network in 8-bit integers, at about twice the speed of bf16."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from amc_tasks.models.layers import Conv, Dense, as_image, as_sequence
from amc_tasks.models.network import Network
from amc_tasks.randomness import complex_normal, rng

_TOP, _INPUT_ZERO = 255, 128
_HEADROOM = 1.3
_QUIETEST = 0.2  # a map that the probe hardly excites still gets this share of the layer's range
_PROBE_SAMPLES = 2**15
_ONE = [1, 1]


def is_quantisable(network: Network) -> bool:
    """Convolutions, one dense layer and the logits, on IQ: a DFT's small bins matter, and 8 bits lose them.

    Without VNNI, 8-bit products overflow.
    """
    kinds = [type(layer) for layer in network.body] if isinstance(network.body, nn.Sequential) else []
    fits = len(kinds) > 2 and kinds[-2] is Dense and set(kinds[:-2]) == {Conv}
    return fits and network.features == "iq" and network.scale.is_cpu and bool(torch.cpu._is_vnni_supported())


@dataclass(frozen=True)
class _Weights:
    values: Tensor
    scales: Tensor
    zeros: Tensor

    @classmethod
    def of(cls, weight: Tensor) -> "_Weights":
        scales = weight.flatten(1).abs().amax(1).clamp_min(1e-30) / 127
        values = (weight.transpose(0, -1) / scales).transpose(0, -1).round().to(torch.int8).contiguous()
        return cls(values, scales, torch.zeros(len(scales), dtype=torch.long))


class Quantised:
    """Features to logits. Each map's range comes from a fixed probe; a frame that exceeds one goes to `fallback`."""

    def __init__(self, network: Network, length: int, batch_size: int, fallback: Callable[[Tensor], Tensor]) -> None:
        *convolutions, dense, self._logits = network.body.children()
        self._fallback, self._batch_size = fallback, batch_size
        self._convolutions: list[tuple[Any, ...]] = []
        active = _probe(network, length)
        self._input_step = float(active.abs().max()) / (_INPUT_ZERO - 1)
        steps, zero = torch.full((2,), self._input_step), _INPUT_ZERO
        for layer in convolutions:
            assert isinstance(layer, Conv)
            shape, active = [batch_size, len(steps), 1, active.shape[1]], layer(active)
            peaks = active.amax((0, 1))
            next_steps = _HEADROOM * peaks.clamp_min(_QUIETEST * peaks.max() + 1e-30) / _TOP
            # Steps are folded into the weights, so that every activation counts in ones.
            weights = _Weights.of(layer.weight * steps[:, None, None] / next_steps[:, None, None, None])
            geometry = (_ONE, list(layer.padding), _ONE, 1)
            packed = torch.ops.onednn.qconv_prepack(weights.values, weights.scales, 1.0, zero, *geometry, shape)
            self._convolutions.append(
                (1.0, zero, packed, weights.scales, weights.zeros, layer.bias / next_steps, *geometry)
            )
            steps, zero = next_steps, 0
        assert isinstance(dense, Dense)
        weights = _Weights.of(dense.weight * steps.repeat(active.shape[1]))
        packed = torch.ops.onednn.qlinear_prepack(weights.values, [batch_size, weights.values.shape[1]])
        self._dense = (1.0, 0, packed, weights.scales, weights.zeros, dense.bias)

    def __call__(self, features: Tensor) -> Tensor:
        counts = (features / self._input_step).nan_to_num_(0).add_(_INPUT_ZERO + 0.5).clamp_(0, _TOP).to(torch.uint8)
        clipped = np.maximum(_peaks(counts), _peaks(_TOP - counts)) == _TOP
        if clipped.mean() > 0.5:
            return self._fallback(features)
        hidden, peaks = zip(*map(self._hidden, counts.split(self._batch_size)), strict=True)
        logits: Tensor = self._logits(torch.cat(hidden))
        if len(rows := torch.from_numpy(np.flatnonzero(clipped | (np.concatenate(peaks) == _TOP)))):
            logits[rows] = self._fallback(features[rows])
        return logits

    def _hidden(self, counts: Tensor) -> tuple[Tensor, Any]:
        """The dense layer's output, and each frame's highest count on the way."""
        peaks = []
        for layer in self._convolutions:  # an unsigned output is its own ReLU
            counts = as_sequence(
                torch.ops.onednn.qconv_pointwise(as_image(counts), *layer, 1.0, 0, None, "none", [], "")
            )
            peaks.append(_peaks(counts))
        hidden = torch.ops.onednn.qlinear_pointwise(
            counts.flatten(1), *self._dense, 1.0, 0, torch.float32, "relu", [], ""
        )
        return hidden, np.max(peaks, axis=0)


def _peaks(counts: Tensor) -> Any:
    return counts.flatten(1).numpy().max(1)


def _probe(network: Network, length: int) -> Tensor:
    """Features of Gaussian noise at the training power, from one tone to white, and anywhere in the band."""
    frames, stream = max(8, _PROBE_SAMPLES // length), rng(0, "probe")
    widths = np.where(np.arange(frames) % 2, np.geomspace(1, length, frames), 0.6)[:, None] / length
    inside = np.abs(np.fft.fftfreq(length) - np.linspace(-1, 1, frames)[:, None] ** 3 / 2.1) <= widths
    noise = np.fft.ifft(complex_normal(stream, frames, length) * inside)
    features = network.front_end(torch.tensor(noise, dtype=torch.complex64))
    return features / (2 * features.square().mean((1, 2), keepdim=True)).sqrt().clamp_min(1e-30)
