"""What a transmitter's amplifier and its neighbours in frequency see."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.core.units import to_db
from amc_tasks.signals.pulses import ROLL_OFF, SAMPLES_PER_SYMBOL

BAND_EDGE = (1 + ROLL_OFF) / (2 * SAMPLES_PER_SYMBOL)  # cycles a sample
EXTRA = 64  # samples on each side of a frame that `emission` should be given too, for finer frequencies
_PEAK_PERCENTILE = 99.9
_SEGMENT = 4096
_OVERLAPS = 4  # segments over each sample: the squares of their tapers then add up to a constant


def emission(classes: Sequence[Samples]) -> dict[str, Any]:
    """For each class's pieces (N, samples): the peak-to-average power ratio, and the share of power beyond the band."""
    return {"papr_db": list(map(_papr_db, classes)), "out_of_band_db": list(map(_out_of_band_db, classes))}


def emission_of_streams(streams: Sequence[Samples]) -> dict[str, Any]:
    """The same for one unbroken stream of each class, by Welch's method."""

    def segments(stream: Samples) -> Samples:
        return sliding_window_view(stream, min(len(stream), _SEGMENT))[:: _SEGMENT // _OVERLAPS]

    return emission(list(map(segments, streams)))


def joined(bursts: Samples, period: int) -> Samples:
    """Bursts sent one after another, `period` samples apart. What is longer than that overlaps, and adds.

    >>> joined(np.array([[1, 2, 3], [10, 20, 30]]), period=2).tolist()
    [1, 2, 13, 20, 30]
    """
    stream = np.zeros(period * (len(bursts) - 1) + bursts.shape[1], bursts.dtype)
    for number, burst in enumerate(bursts):
        stream[number * period :][: len(burst)] += burst
    return stream


def _papr_db(pieces: Samples) -> float:
    power = np.abs(pieces) ** 2
    return float(to_db(np.percentile(power, _PEAK_PERCENTILE) / power.mean()))


def _out_of_band_db(pieces: Samples) -> float:
    spectrum = np.sum(np.abs(fft.fft(pieces * np.hanning(pieces.shape[1]).astype(np.float32))) ** 2, axis=0)
    return float(to_db(spectrum[np.abs(fft.fftfreq(len(spectrum))) > BAND_EDGE].sum() / spectrum.sum()))
