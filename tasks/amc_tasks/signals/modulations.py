"""The eight digital classes, with RadioML's settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.signals import pulses


@dataclass(frozen=True)
class Linear:
    """Points of unit mean power on a root-raised cosine. A point's index is its Gray-coded bits."""

    points: NDArray[np.complex64]

    @property
    def order(self) -> int:
        return len(self.points)

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> NDArray[np.complex64]:
        real, imaginary = (
            pulses.shape(part[symbols], pulses.root_raised_cosine, timings)
            for part in (self.points.real, self.points.imag)
        )
        return np.stack([real, imaginary], axis=-1).view(np.complex64)[..., 0]


@dataclass(frozen=True)
class FrequencyShift:
    """Binary, with continuous phase."""

    pulse: pulses.Pulse
    radians_per_sample: float
    order: int = 2

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> NDArray[np.complex64]:
        """The phase is 0 at the sample `origin`."""
        steps = np.array([-self.radians_per_sample, self.radians_per_sample], np.float32)[symbols]
        phase = np.cumsum(pulses.shape(steps, self.pulse, timings), axis=1)
        return phasor(phase - phase[:, origin, None])


def phasor(radians: NDArray[Any]) -> NDArray[np.complex64]:
    """exp(j·radians), several times faster than the complex exponential."""
    radians = radians.astype(np.float32, copy=False)
    return np.stack([np.cos(radians), np.sin(radians)], axis=-1).view(np.complex64)[..., 0]


def _gray_ordered(values: NDArray[Any]) -> NDArray[Any]:
    positions = np.arange(len(values))
    return values[np.argsort(positions ^ (positions >> 1))]


def _levels(count: int) -> NDArray[Any]:
    return _gray_ordered(np.arange(1 - count, count, 2))


def _linear(points: NDArray[Any]) -> Linear:
    return Linear((points.ravel() / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64))


def _square(side: int) -> Linear:
    return _linear(_levels(side)[:, None] + 1j * _levels(side))


MODULATIONS: dict[str, Linear | FrequencyShift] = {
    "BPSK": _linear(_levels(2)),
    "QPSK": _square(2),
    "8PSK": _linear(_gray_ordered(np.exp(2j * np.pi * np.arange(8) / 8))),
    "PAM4": _linear(_levels(4)),
    "QAM16": _square(4),
    "QAM64": _square(8),
    "CPFSK": FrequencyShift(pulses.rectangle, 0.5 * np.pi / pulses.SAMPLES_PER_SYMBOL),
    "GFSK": FrequencyShift(pulses.gaussian, 0.1),
}
