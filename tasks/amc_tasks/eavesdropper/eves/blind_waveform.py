"""Finds a waveform that repeats under bursts, each of which meets it at its own shift and gain."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.core.units import mean_power

_ROUNDS = 10


def learn(bursts: Samples, period: int) -> Samples:
    """In turn: align every burst with the waveform so far, and average them. The signals cancel, and the key adds."""
    folded = _folded(bursts, period)
    waveform: Samples = folded[mean_power(folded, axis=1).argmax()]
    for _ in range(_ROUNDS):
        shifts, gains = _alignment(waveform, folded)
        aligned = np.take_along_axis(folded, (np.arange(period) + shifts) % period, axis=1)
        waveform = np.mean(aligned * np.sign(gains).conj(), axis=0)
    return waveform


def subtracted(waveform: Samples, bursts: Samples) -> Samples:
    shifts, gains = _alignment(waveform, _folded(bursts, len(waveform)))
    return bursts - gains * waveform[(np.arange(bursts.shape[1]) - shifts) % len(waveform)]


def _folded(bursts: Samples, period: int) -> Samples:
    """The mean of each burst's whole periods."""
    return np.asarray(bursts[:, : bursts.shape[1] // period * period].reshape(len(bursts), -1, period).mean(1))


def _alignment(waveform: Samples, folded: Samples) -> tuple[NDArray[np.intp], Samples]:
    """The shift and the least-squares gain at which each row holds the waveform, (N, 1)."""
    gains = fft.ifft(fft.fft(folded) * fft.fft(waveform).conj()) / np.vdot(waveform, waveform)
    shifts = np.abs(gains).argmax(1, keepdims=True)
    return shifts, np.take_along_axis(gains, shifts, axis=1)
