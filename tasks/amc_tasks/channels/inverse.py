"""Inverts a known filter in the frequency domain. Responses are at the bins of a DFT, (N, bins) or (1, bins)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL

_NEVER_ZERO = 1e-12


def inverse(response: Samples, snr: Any) -> Samples:
    """W = conj(H) / (|H|² + 1/snr), which is MMSE's for a white signal, and 1/H for an infinite `snr`.

    MMSE shrinks the signal, which would move a constellation's points. So W is scaled until W·H has a mean of 1
    within half the symbol rate of the carrier. `snr` is a ratio: one, or (N, 1).

    >>> inverse(np.array([[2, 0.1]]), snr=100).round(2).tolist()
    [[0.5, 5.01]]
    """
    power = np.abs(response) ** 2
    loaded = power + 1 / snr + _NEVER_ZERO
    return np.asarray(response.conj() / loaded / central_mean(power / loaded), response.dtype)


def central_mean(values: NDArray[Any]) -> NDArray[Any]:
    """Over the bins within half the symbol rate of the carrier, (N, 1)."""
    central = np.abs(fft.fftfreq(values.shape[1])) <= 0.5 / SAMPLES_PER_SYMBOL
    return np.asarray(values[:, central].mean(1, keepdims=True))


def filtered(bursts: Samples, response: Samples) -> Samples:
    """Circularly, so the bursts need margins that outlast the filter."""
    return np.asarray(fft.ifft(fft.fft(bursts) * response, overwrite_x=True), np.complex64)
