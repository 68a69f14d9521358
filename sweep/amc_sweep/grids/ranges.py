"""Ranges of numbers, built in decimal so that 0.3 is the 0.3 that users select by."""

from decimal import Decimal

import numpy as np

from amc_sweep.core.errors import InputError

MOST_AXIS_VALUES = 1_000_000


def stepped(start: float, stop: float, step: float) -> list[float]:
    """From start to stop in either direction, with stop included if a step lands on it.

    >>> stepped(0.4, 0, 0.1)
    [0.4, 0.3, 0.2, 0.1, 0.0]
    """
    if step == 0:
        raise InputError("a range's step cannot be 0")
    if step < 0 and start < stop:
        raise InputError(f"a step of {step:g} never gets from {start:g} to {stop:g}; make it positive")
    first, span = Decimal(repr(start)), Decimal(repr(stop)) - Decimal(repr(start))
    stride = Decimal(repr(step)).copy_sign(span)
    return [float(first + stride * k) for k in range(_checked(int(span / stride) + 1))]


def counted(start: float, stop: float, num: int, log: bool) -> list[float]:
    """`num` values from start to stop, evenly spaced or in equal ratios.

    >>> counted(0.001, 1.0, 4, log=True)
    [0.001, 0.01, 0.1, 1.0]
    """
    if _checked(num) == 1:
        if start != stop:
            raise InputError("a range with num 1 cannot hold both start and stop")
        return [start]
    if not log:
        first, span = Decimal(repr(start)), Decimal(repr(stop)) - Decimal(repr(start))
        return [float(first + span * k / (num - 1)) for k in range(num)]
    if start * stop <= 0:
        raise InputError("a log range cannot reach or cross 0; start and stop are values, not exponents")
    return [start, *(float(f"{value:.12g}") for value in np.geomspace(start, stop, num)[1:-1]), stop]


def _checked(count: int) -> int:
    if count > MOST_AXIS_VALUES:
        raise InputError(f"the range has {count:,} values, over the limit of {MOST_AXIS_VALUES:,}; thin it")
    return count
