"""Decibels and angles, in one place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["amplitude_of", "mean_power", "phasor", "power_of", "to_db"]


def power_of(decibels: Any) -> Any:
    """10^(dB / 10)."""
    return 10 ** (decibels / 10)


def amplitude_of(decibels: Any) -> Any:
    """10^(dB / 20)."""
    return 10 ** (decibels / 20)


def to_db(power: Any) -> Any:
    """10·log10(power), and −inf for 0."""
    with np.errstate(divide="ignore"):
        return 10 * np.log10(power)


def phasor(radians: NDArray[Any]) -> NDArray[np.complex64]:
    """exp(j·radians), several times faster than the complex exponential."""
    radians = radians.astype(np.float32, copy=False)
    return np.stack([np.cos(radians), np.sin(radians)], axis=-1).view(np.complex64)[..., 0]


def mean_power(samples: Any, axis: int | None = None) -> Any:
    """The mean of |x|², in float64.

    >>> float(mean_power(np.array([3 + 4j, 0])))
    12.5
    """
    return np.mean(np.square(np.abs(samples), dtype=np.float64), axis)
