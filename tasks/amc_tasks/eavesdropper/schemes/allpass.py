"""H = Π (z⁻¹ − conj(p)) / (1 − p·z⁻¹). It changes no spectrum, so its inverse costs Bob no SNR."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve, lfilter

from amc_sweep import Arrays
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.eavesdropper.schemes import plain

_ENERGY_LEFT_OUT = 1e-5  # of the impulse response, by Bob's finite delay
_MATCHED_FILTER_REACH = 72  # samples beyond the frame that Bob must also recover


def impulse_response(poles: NDArray[Any], length: int) -> NDArray[np.complex128]:
    response = np.eye(1, length, dtype=complex)[0]
    for pole in poles:
        response = lfilter([-pole.conjugate(), 1], [1, -pole], response)
    return np.asarray(response)


def finish(key: Arrays, frames: Frames) -> Arrays:
    """Draws the poles inward, if it must, until Bob's delay fits within the burst."""
    poles, longest = plain.proposed(key, "poles").astype(complex), frames.margin - _MATCHED_FILTER_REACH
    while (left_out := 1 - np.cumsum(np.abs(impulse_response(poles[0], longest + 1)) ** 2))[-1] > _ENERGY_LEFT_OUT:
        poles = 0.999 * poles
    return {"poles": poles, "delay": np.array(np.argmax(left_out <= _ENERGY_LEFT_OUT))}


class Scheme(plain.Scheme):
    def __init__(self, key: Arrays) -> None:
        self._poles, self._delay = key["poles"][0], int(key["delay"])

    def apply(self, frames: Frames, seed: int) -> Samples:
        return _convolved(frames, impulse_response(self._poles, frames.bursts.shape[1]), 0)

    def undo(self, frames: Frames, seed: int) -> Samples:
        """A causal filter: the response reversed in time and conjugated. Its output is `delay` samples late."""
        return _convolved(frames, impulse_response(self._poles, self._delay + 1)[::-1].conj(), self._delay)


def _convolved(frames: Frames, taps: NDArray[Any], delay: int) -> Samples:
    kernel, kept = taps.astype(np.complex64)[None], slice(delay, delay + frames.bursts.shape[1])
    return np.concatenate([fftconvolve(frames.bursts[rows], kernel, axes=1)[:, kept] for *_, rows in frames.blocks()])
