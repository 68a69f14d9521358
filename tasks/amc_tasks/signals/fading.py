"""Multipath fading that holds still for a burst."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amc_tasks.frames import Samples
from amc_tasks.randomness import BLOCK, complex_normal
from amc_tasks.signals.modulations import phasor

REACH = 8  # samples on each side that a path at a fractional delay draws on


def rician(stream: np.random.Generator, k_factor: float, shape: tuple[int, ...]) -> Samples:
    """Gains of unit mean power, with K times more of it in a steady path of random phase. K = 0 is Rayleigh."""
    steady, scattered = phasor(stream.uniform(0, 2 * np.pi, shape)), complex_normal(stream, *shape)
    return np.asarray((np.sqrt(k_factor) * steady + scattered) / np.sqrt(k_factor + 1), np.complex64)


def fading_taps(
    stream: np.random.Generator, k_factor: float, delays: Sequence[float], gains: Sequence[float]
) -> Samples:
    """(BLOCK, 2·REACH + 1) centred taps of unit mean power, from Rician paths at delays in samples."""
    paths = rician(stream, k_factor, (BLOCK, len(delays)))
    lags = np.arange(-REACH, REACH + 1) - np.array(delays)[:, None]
    interpolators = np.sinc(lags) * np.sinc(lags / REACH) * (np.abs(lags) < REACH)
    return np.asarray((paths * gains / np.linalg.norm(gains)) @ interpolators, np.complex64)


def convolve(bursts: Samples, taps: Samples) -> Samples:
    """Each burst with its own centred taps. The result is shorter by REACH at both ends."""
    return np.asarray(np.einsum("fnk,fk->fn", sliding_window_view(bursts, taps.shape[1], axis=1), taps[:, ::-1]))
