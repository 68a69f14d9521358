"""Synthetic frames with the channel and the scale of RadioML 2016."""

import numpy as np

from amc_tasks.frames import Samples
from amc_tasks.randomness import BLOCK, complex_normal
from amc_tasks.signals import fading
from amc_tasks.signals.generator import clean
from amc_tasks.units import amplitude_of

K_FACTOR, DELAYS, GAINS = 4.0, (0.0, 0.9, 1.7), (1.0, 0.8, 0.3)


def received(
    modulation: str, stream: np.random.Generator, length: int, margin: int, *, snr_db: tuple[float, float]
) -> Samples:
    """A block of faded, noisy frames, each scaled to sum|x| = 1. The mean SNR is uniform over `snr_db`."""
    bursts = clean(modulation, stream, length, margin + fading.REACH)
    faded = fading.convolve(bursts, fading.fading_taps(stream, K_FACTOR, DELAYS, GAINS))
    low, high = snr_db
    amplitudes = amplitude_of(low + (high - low) * stream.random((BLOCK, 1), np.float32))
    noisy = amplitudes * faded + complex_normal(stream, *faded.shape)
    return np.asarray(noisy / np.abs(noisy).sum(axis=1, keepdims=True), np.complex64)
