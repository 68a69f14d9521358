"""Offset QPSK: Q changes half a symbol after I, so that the signal never passes through zero."""

from typing import Any

from numpy.typing import NDArray

from amc_tasks.core.frames import Samples
from amc_tasks.signals import pulses
from amc_tasks.signals.constellations import qpsk


class Oqpsk:
    order, period = 4, 1

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> Samples:
        return pulses.shape_complex(qpsk().points[symbols], timings, quadrature_pulse=_half_a_symbol_late)


def _half_a_symbol_late(t: pulses.Times) -> pulses.Times:
    return pulses.root_raised_cosine(t - 0.5)
