"""Synthetic frames as a receiver would record them, at the scale of RadioML 2016."""

import numpy as np

from amc_sweep import Arrays
from amc_tasks.channels.propagation import ChannelFunction, fade_block
from amc_tasks.core.randomness import BLOCK, complex_normal
from amc_tasks.core.units import amplitude_of
from amc_tasks.signals.generator import clean
from amc_tasks.signals.modulators import Modulator


def received(
    modulator: Modulator,
    stream: np.random.Generator,
    length: int,
    margin: int,
    *,
    channel: ChannelFunction | None,
    reach: int,
    snr_db: tuple[float, float],
) -> Arrays:
    """A block of faded, noisy frames, each scaled to sum|x| = 1. The mean SNR is uniform over `snr_db`."""
    bursts = clean(modulator, stream, length, margin + reach)["bursts"]
    faded = (fade_block(channel, bursts, stream) if channel else bursts)[:, reach : bursts.shape[1] - reach]
    low, high = snr_db
    amplitudes = amplitude_of(low + (high - low) * stream.random((BLOCK, 1), np.float32))
    noisy = amplitudes * faded + complex_normal(stream, *faded.shape)
    return {"bursts": np.asarray(noisy / np.abs(noisy).sum(axis=1, keepdims=True), np.complex64)}
