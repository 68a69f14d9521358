"""Pulse shapes as functions of time in symbols, and pulse shaping with each frame's own timing."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

__all__ = ["gaussian", "rectangle", "root_raised_cosine", "shape", "shape_complex"]

SAMPLES_PER_SYMBOL = 8
ROLL_OFF = 0.35
SPAN = 16  # symbols
TIMINGS = 64  # symbol timings: eight to a sample

Times = NDArray[np.float64]
Pulse = Callable[[Times], Times]


def root_raised_cosine(t: Times) -> Times:
    """Of unit energy in one symbol's time, so that unit-power symbols give a unit-power signal."""
    quarter = ROLL_OFF * t
    edges = np.sinc(quarter + 0.25) * np.cos(np.pi * (t + 0.25)) + np.sinc(quarter - 0.25) * np.cos(np.pi * (t - 0.25))
    return (1 - ROLL_OFF) * np.sinc((1 - ROLL_OFF) * t) + ROLL_OFF * edges


def rectangle(t: Times) -> Times:
    """One symbol long, and averaged over the sample that ends at t, so that its running sum is exact."""
    return (np.clip(t, -0.5, 0.5) - np.clip(t - 1 / SAMPLES_PER_SYMBOL, -0.5, 0.5)) * SAMPLES_PER_SYMBOL


@cache
def gaussian(bandwidth_time: float) -> Pulse:
    """The rectangle after a Gaussian filter."""
    width = np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)
    return lambda t: np.asarray(ndtr((t + 0.5) / width) - ndtr((t - 0.5) / width)).round(12)


def matched_filter() -> Times:
    """The root-raised cosine as unit-energy taps, centred."""
    half = SPAN * SAMPLES_PER_SYMBOL // 2
    return root_raised_cosine(np.arange(-half, half + 1) / SAMPLES_PER_SYMBOL) / math.sqrt(SAMPLES_PER_SYMBOL)


def shape(symbols: NDArray[np.float32], pulse: Pulse, timings: NDArray[Any]) -> NDArray[np.float32]:
    """y[n] = Σ a[k]·pulse(n/8 + timing/64 − (k + 1 − SPAN/2)), for real symbols a of shape (frames, K)."""
    windows = symbols.take(np.arange(symbols.shape[1] - SPAN + 1)[:, None] + np.arange(SPAN), axis=1)
    shaped: NDArray[np.float32] = windows @ _polyphase(pulse).take(timings, axis=0)
    return shaped.reshape(len(symbols), -1)


def shape_complex(
    symbols: NDArray[np.complex64], timings: NDArray[Any], quadrature_pulse: Pulse = root_raised_cosine
) -> NDArray[np.complex64]:
    """The same for complex symbols, on the root-raised cosine."""
    parts = shape(symbols.real, root_raised_cosine, timings), shape(symbols.imag, quadrature_pulse, timings)
    return np.stack(parts, axis=-1).view(np.complex64)[..., 0]


@cache
def _polyphase(pulse: Pulse) -> NDArray[np.float32]:
    timing, symbol, sample = np.ogrid[:TIMINGS, :SPAN, :SAMPLES_PER_SYMBOL]
    return pulse(sample / SAMPLES_PER_SYMBOL + timing / TIMINGS - (symbol + 1 - SPAN / 2)).astype(np.float32)
