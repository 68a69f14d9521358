"""A waveform that repeats for ever. Each frame meets it at a random shift."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amc_sweep import Arrays, InputError
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK
from amc_tasks.core.units import mean_power
from amc_tasks.eavesdropper.schemes import plain


def finish(key: Arrays, frames: Frames) -> Arrays:
    waveform = plain.proposed(key, "waveform")
    if waveform.shape[1] > frames.length:
        raise InputError(
            f"a key's `waveform` can have at most a frame's {frames.length} samples, not {waveform.shape[1]}"
        )
    return {"waveform": waveform / np.sqrt(mean_power(waveform, axis=1))[:, None], "delay": np.array(0)}


class Scheme(plain.Scheme):
    def __init__(self, key: Arrays) -> None:
        self._waveform = key["waveform"]
        self.size = self._waveform.shape[1]

    def overlay(self, frames: Frames, seed: int, delay: float = 0) -> Samples:
        period, width = self._waveform.shape[1], frames.bursts.shape[1]
        shifts = frames.random(seed, "key shift", lambda stream: stream.integers(period, size=BLOCK))
        repeated = self._delayed(delay)[:, (np.arange(period + width) - frames.margin) % period]
        return np.asarray(sliding_window_view(repeated.astype(np.complex64), width, axis=1)[frames.labels, shifts])

    def leftover_power(self, gain: Any, delay: float) -> Any:
        correlation = np.vdot(self._waveform, self._delayed(delay)) / np.vdot(self._waveform, self._waveform)
        return np.maximum(1 + np.abs(gain) ** 2 - 2 * np.real(gain * correlation), 0)

    def _delayed(self, delay: float) -> Samples:
        if not delay:
            return self._waveform
        cycles = np.fft.fftfreq(self._waveform.shape[1])
        return np.asarray(np.fft.ifft(np.fft.fft(self._waveform) * np.exp(-2j * np.pi * cycles * delay)))
