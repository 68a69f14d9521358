"""Orthonormal pulses that fill a band, so that bursts can follow each other with no gap and no splatter."""

import numpy as np
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.eavesdropper.bursts import centred

ROLL_OFF = 1 / 16
TAIL = 64  # samples of the first and last pulses that reach into the neighbouring bursts


class PulseTrain:
    """`count` root-raised cosines, evenly spaced over `span` samples. Those of the next burst go on at the same pace.

    They are computed as circular over twice the span, which leaves their tails room.
    """

    def __init__(self, count: int, span: int) -> None:
        self._count, self._span = count, span
        self._bins = np.arange(-2 * count, 2 * count)  # two periods of the symbols' spectrum
        into_roll_off = np.clip((np.abs(self._bins) / count - 1) / ROLL_OFF, -1, 1)
        first_peak = span / count / 2 + span // 2
        delay = np.exp(-1j * np.pi * self._bins * first_peak / span)
        self._spectrum = (np.cos(np.pi / 4 * (1 + into_roll_off)) * delay).astype(np.complex64)
        self._kept = slice(span // 2 - TAIL, span // 2 + span + TAIL)

    def write(self, symbols: Samples) -> Samples:
        """Symbols (N, count) to samples (N, TAIL + span + TAIL) of the same energy."""
        spectra = np.zeros((len(symbols), 2 * self._span), np.complex64)
        spectra[:, self._bins] = np.tile(fft.fft(symbols, 2 * self._count, norm="ortho"), 2) * self._spectrum
        return np.asarray(fft.ifft(spectra, norm="ortho", overwrite_x=True)[:, self._kept])

    def read(self, bursts: Samples) -> Samples:
        """The matched filter, for bursts with or without their tails."""
        padded = np.zeros((len(bursts), 2 * self._span), np.complex64)
        padded[:, self._kept] = centred(bursts, self._span + 2 * TAIL)
        matched = fft.fft(padded, norm="ortho", overwrite_x=True)[:, self._bins] * self._spectrum.conj()
        return np.asarray(fft.ifft(matched.reshape(len(bursts), 2, -1).sum(1), norm="ortho")[:, : self._count])
