"""Finds a filter from the mean spectrum of what it sent.

A spectrum does not say on which side of the unit circle a zero lies. She takes the inside, as Alice must if Bob's
inverse is to be stable.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import least_squares

from amc_tasks.channels.inverse import filtered, inverse
from amc_tasks.core.frames import Samples
from amc_tasks.core.units import mean_power
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL

_MOST_STEPS = 200


def learn(bursts: Samples, unkeyed: Samples, taps: int) -> NDArray[np.complex128]:
    """The taps h for which |H|²·S + 1 is closest, in decibels, to the bursts' spectrum. S is the unkeyed one."""
    heard, source = _spectrum(bursts), _spectrum(unkeyed)
    delays = np.exp(-2j * np.pi * np.outer(fft.fftfreq(len(heard)), np.arange(taps)))

    def misfit(pairs: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.log((np.abs(delays @ pairs.view(complex)) ** 2 * source + 1) / heard))

    no_filter = np.eye(1, 2 * taps)[0] * np.sqrt(heard.mean())
    fitted = least_squares(misfit, no_filter, max_nfev=_MOST_STEPS).x.view(complex)
    zeros = np.roots(fitted)
    inside = np.poly(np.where(np.abs(zeros) > 1, 1 / zeros.conj(), zeros))
    return np.asarray(inside / np.sqrt(np.mean(np.abs(fft.fft(inside, len(source))) ** 2 * source)), complex)


def inverted(taps: NDArray[np.complex128], snr: float, bursts: Samples) -> Samples:
    response = fft.fft(taps, bursts.shape[1]).astype(np.complex64)[None]
    return filtered(bursts, inverse(response, SAMPLES_PER_SYMBOL * snr))


def _spectrum(bursts: Samples) -> NDArray[np.float64]:
    """1 for white noise of power 1."""
    taper = np.hanning(bursts.shape[1]).astype(np.float32)
    return np.asarray(mean_power(fft.fft(bursts * taper), axis=0) / np.sum(taper**2))
