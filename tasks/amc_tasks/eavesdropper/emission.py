"""What Alice's amplifier and her neighbours in frequency see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_sweep import Arrays, row_by_row
from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.frames import Frames
from amc_tasks.signals.pulses import ROLL_OFF, SAMPLES_PER_SYMBOL
from amc_tasks.units import amplitude_of, to_db

BAND_EDGE = (1 + ROLL_OFF) / (2 * SAMPLES_PER_SYMBOL)  # cycles a sample
_PEAK_PERCENTILE = 99.9
_EXTRA = 64  # samples on each side of the frame, for finer frequencies


def measure(frames: Frames, scheme: Scheme | None, seed: int, key_over_signal_db: NDArray[Any]) -> Arrays:
    """By class: the peak-to-average power ratio, and the share of power beyond the pulse's band."""
    scheme, span = scheme or Scheme(), slice(frames.margin - _EXTRA, frames.window.stop + _EXTRA)
    signal, overlay = scheme.apply(frames, seed)[:, span], scheme.overlay(frames, seed)
    taper, outside = np.hanning(signal.shape[1]).astype(np.float32), np.abs(fft.fftfreq(signal.shape[1])) > BAND_EDGE

    def cell(key_db: float) -> dict[str, Any]:
        sent = signal if overlay is None else signal + np.float32(amplitude_of(key_db)) * overlay[:, span]
        classes = np.split(sent, np.cumsum(frames.counts)[:-1])
        powers = [np.abs(bursts) ** 2 for bursts in classes]
        spectra = [np.sum(np.abs(fft.fft(bursts * taper)) ** 2, axis=0) for bursts in classes]
        return {
            "papr_db": to_db([np.percentile(power, _PEAK_PERCENTILE) / power.mean() for power in powers]),
            "out_of_band_db": to_db([spectrum[outside].sum() / spectrum.sum() for spectrum in spectra]),
        }

    return row_by_row(cell, key_over_signal_db)
