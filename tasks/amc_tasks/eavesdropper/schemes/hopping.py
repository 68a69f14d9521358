"""A fresh filter for each burst: every frequency gets a secret phase, and those within a band trade places.

The map is unitary, so Bob loses no SNR. The phases hide the constellation. The shuffle hides the
spectrum, which no filter that holds still can do without knowing the class.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_sweep import Arrays
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK
from amc_tasks.core.units import phasor
from amc_tasks.eavesdropper.schemes import plain


def finish(key: Arrays, frames: Frames) -> Arrays:
    return {"secret": key["secret"][0], "band": key["band"][0], "delay": np.array(frames.bursts.shape[1])}


class Scheme(plain.Scheme):
    def __init__(self, key: Arrays) -> None:
        self._secret, self.band = int(key["secret"]), float(key["band"])

    def apply(self, frames: Frames, seed: int) -> Samples:
        turns, inside, sources = self._hops(frames, seed)
        spectra = fft.fft(frames.bursts)
        spectra[:, inside] = np.take_along_axis(spectra[:, inside], sources, axis=1)
        return np.asarray(fft.ifft(spectra * turns))

    def undo(self, frames: Frames, seed: int) -> Samples:
        turns, inside, sources = self._hops(frames, seed)
        spectra = fft.fft(frames.bursts) * turns.conj()
        spectra[:, inside] = np.take_along_axis(spectra[:, inside], sources.argsort(axis=1), axis=1)
        return np.asarray(fft.ifft(spectra))

    def _hops(self, frames: Frames, seed: int) -> tuple[Samples, NDArray[Any], NDArray[Any]]:
        """What the secret yields for each burst: phases, the shuffled bins, and where each takes its value from."""
        width = frames.bursts.shape[1]
        inside = np.flatnonzero(np.abs(fft.fftfreq(width)) < self.band)
        size = (BLOCK, width + len(inside))
        uniform = frames.random(seed, f"hop {self._secret}", lambda stream: stream.random(size, np.float32))
        return phasor(2 * np.pi * uniform[:, :width]), inside, uniform[:, width:].argsort(axis=1)
