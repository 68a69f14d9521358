"""Decibels, in one place."""

from typing import Any

import numpy as np


def power_of(decibels: Any) -> Any:
    return 10 ** (decibels / 10)


def amplitude_of(decibels: Any) -> Any:
    return 10 ** (decibels / 20)


def to_db(power: Any) -> Any:
    with np.errstate(divide="ignore"):
        return 10 * np.log10(power)


def mean_power(samples: Any, axis: int | None = None) -> Any:
    """
    >>> float(mean_power(np.array([3 + 4j, 0])))
    12.5
    """
    return np.mean(np.square(np.abs(samples), dtype=np.float64), axis)
