"""Brings the band that a SigMF annotation marks to the centre, and filters out all else."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve, firwin, kaiserord

from amc_sweep import InputError

_STOPBAND_DB = 80
_NARROWEST_TRANSITION = 0.002  # cycles a sample
_ROUNDING = 1e-6


class Band(NamedTuple):
    """In cycles a sample."""

    low: float = -0.5
    high: float = 0.5

    @classmethod
    def of(cls, name: str, annotation: dict[str, Any], rate_hz: float | None, centre_hz: float | None) -> Self:
        """Edges are radio frequencies if the capture has a `core:frequency` near them, and otherwise baseband."""
        edges = [annotation.get(f"core:freq_{side}_edge") for side in ("lower", "upper")]
        if edges == [None, None]:
            return cls()
        if not rate_hz or not all(isinstance(edge, int | float) for edge in edges):
            raise InputError(f"{name}: an annotation's band needs both of its edges as numbers, and core:sample_rate")
        for origin_hz in (centre_hz or 0, 0):
            low, high = (np.array(edges, float) - origin_hz) / rate_hz
            if low < high and abs(low + high) / 2 <= 0.5:
                return cls(max(float(low), -0.5), min(float(high), 0.5))
        raise InputError(f"{name}: an annotation's band, {edges[0]} to {edges[1]} Hz, lies outside what was recorded")

    def overlaps(self, other: "Band") -> bool:
        return self.low < other.high and other.low < self.high

    def taps(self) -> NDArray[np.float64]:
        """A low-pass filter that is flat over the band. Just [1] if there is nothing beside the band to take out."""
        half = (self.high - self.low) / 2
        transition = max(half / 4, _NARROWEST_TRANSITION)
        if half + transition >= 0.5 - _ROUNDING:
            return np.ones(1)
        count, beta = kaiserord(_STOPBAND_DB, 2 * transition)
        return np.asarray(firwin(count | 1, half + transition / 2, window=("kaiser", beta), fs=1))

    def isolate(self, windows: NDArray[Any], starts: NDArray[np.intp], taps: NDArray[np.float64]) -> NDArray[Any]:
        """`windows` begin at the samples `starts`, and lose half the filter's length at each end."""
        cycles = (self.low + self.high) / 2 * (starts[:, None] + np.arange(windows.shape[1]))
        return np.asarray(fftconvolve(windows * np.exp(-2j * np.pi * (cycles % 1)), taps[None], "valid", axes=1))
