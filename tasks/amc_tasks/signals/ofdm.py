"""OFDM: QPSK on 16 subcarriers, with a cyclic prefix of 4.

Its samples are sent at the other classes' symbol rate and on their pulse, so that its bandwidth does not give it away.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Samples
from amc_tasks.signals import pulses
from amc_tasks.signals.constellations import qpsk

SUBCARRIERS, PREFIX = 16, 4


class Ofdm:
    order, period = 4, SUBCARRIERS + PREFIX

    def modulate(self, symbols: NDArray[Any], timings: NDArray[Any], origin: int) -> Samples:
        whole_symbols, fractions = np.divmod(timings, pulses.TIMINGS)
        frames, count = np.arange(len(symbols))[:, None], symbols.shape[1]
        # Each frame's symbols are moved along a row of whole blocks, by its own timing.
        slots = np.arange(count) + ((whole_symbols - origin // pulses.SAMPLES_PER_SYMBOL) % self.period)[:, None]
        blocks = np.zeros((len(symbols), count // self.period + 2, self.period), np.complex64)
        row = blocks.reshape(len(symbols), -1)
        row[frames, slots] = qpsk().points[symbols]
        blocks[..., PREFIX:] = np.fft.ifft(blocks[..., PREFIX:], norm="ortho")
        blocks[..., :PREFIX] = blocks[..., -PREFIX:]
        return pulses.shape_complex(row[frames, slots], fractions)
