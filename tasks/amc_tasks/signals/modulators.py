"""The kinds of modulator. A modulation's function returns one of these, or its own object of the same shape."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amc_tasks.core.frames import Samples
from amc_tasks.core.units import phasor
from amc_tasks.signals import pulses

__all__ = ["FrequencyShift", "Linear", "Modulator"]


@runtime_checkable
class Modulator(Protocol):
    """Turns symbols into a signal of unit mean power, with 8 samples to a symbol."""

    @property
    def order(self) -> int:
        """Symbols are drawn uniformly from 0 to order − 1."""

    @property
    def period(self) -> int:
        """The symbols in a block, for a modulation that has blocks, and otherwise 1."""

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> Samples:
        """Symbols (frames, K) to samples (frames, 8·(K − 15)), as `amc_tasks.signals.pulses.shape` lays them out.

        `timings` (frames,) are in 64ths of a symbol, and less than a period. The classified frame starts at the
        sample `origin`, and must not depend on how many symbols lie around it.
        """


class Linear:
    """x(t) = Σ points[a_k]·p(t − k), for a root-raised cosine p. Bob's bit errors are counted for these.

    `points` is the constellation, at any scale. A point's index is its bits, so there are a power of two.

    >>> Linear([3, -3]).points.tolist()
    [(1+0j), (-1+0j)]
    """

    period = 1

    def __init__(self, points: ArrayLike) -> None:
        flat = np.ravel(points)
        if len(flat) < 2 or len(flat).bit_count() != 1:
            raise ValueError(f"a constellation needs 2, 4, 8, … points, not {len(flat)}")
        self.points, self.order = (flat / np.sqrt(np.mean(np.abs(flat) ** 2))).astype(np.complex64), len(flat)

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> Samples:
        return pulses.shape_complex(self.points.take(symbols), timings)


@dataclass(frozen=True)
class FrequencyShift:
    """Binary, with continuous phase: x[n] = exp(j·Σ ±radians_per_sample, smoothed by `pulse`)."""

    pulse: pulses.Pulse
    radians_per_sample: float
    order: int = 2
    period: int = 1

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> Samples:
        steps = np.array([-self.radians_per_sample, self.radians_per_sample], np.float32)[symbols]
        phase = np.cumsum(pulses.shape(steps, self.pulse, timings), axis=1)
        return phasor(phase - phase[:, origin, None])
