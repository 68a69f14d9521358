"""Pads, crops and shifts bursts (N, samples), whose middle is the middle of the classified frame."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.core.units import phasor


def centred(bursts: Samples, width: int) -> Samples:
    """Cropped, or padded with silence, equally at both ends.

    >>> centred(np.array([[1, 2]]), 4).tolist(), centred(np.array([[1, 2, 3, 4]]), 2).tolist()
    ([[0, 1, 2, 0]], [[2, 3]])
    """
    extra = (width - bursts.shape[1]) // 2
    return np.pad(bursts, ((0, 0), (extra, extra))) if extra > 0 else bursts[:, -extra : width - extra]


def times(width: int) -> NDArray[Any]:
    """Each sample's distance from the middle."""
    return np.arange(width) - width / 2


def advanced(bursts: Samples, samples: float | NDArray[Any]) -> Samples:
    """x[n + samples], for one shift or (N, 1) of them. It may be a fraction. Silence enters at the end."""
    if not np.any(samples):
        return bursts
    width = bursts.shape[1]
    shifts = np.clip(samples, -2 * width, 2 * width)
    size = fft.next_fast_len(width + math.ceil(np.abs(shifts).max()))
    return np.asarray(fft.ifft(fft.fft(bursts, size) * phasor(2 * np.pi * shifts * fft.fftfreq(size)))[:, :width])


def turned(bursts: Samples, cycles_per_sample: float | NDArray[Any]) -> Samples:
    """With a carrier offset, or (N, 1) of them, whose phase is 0 in the middle."""
    if not np.any(cycles_per_sample):
        return bursts
    return bursts * phasor(2 * np.pi * cycles_per_sample * times(bursts.shape[1]))
