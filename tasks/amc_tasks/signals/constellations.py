"""The Gray-coded linear modulations, with RadioML's points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.signals.modulators import Linear


def bpsk() -> Linear:
    return Linear(_levels(2))


def qpsk() -> Linear:
    return _square(2)


def psk8() -> Linear:
    return Linear(_gray_ordered(np.exp(2j * np.pi * np.arange(8) / 8)))


def pam4() -> Linear:
    return Linear(_levels(4))


def qam16() -> Linear:
    return _square(4)


def qam64() -> Linear:
    return _square(8)


def _gray_ordered(values: NDArray[Any]) -> NDArray[Any]:
    positions = np.arange(len(values))
    return values[np.argsort(positions ^ (positions >> 1))]


def _levels(count: int) -> NDArray[Any]:
    return _gray_ordered(np.arange(1 - count, count, 2))


def _square(side: int) -> Linear:
    return Linear(_levels(side)[:, None] + 1j * _levels(side))
