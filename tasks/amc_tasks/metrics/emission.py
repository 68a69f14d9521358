"""What a transmitter's amplifier and its neighbours in frequency see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import to_db
from amc_tasks.signals.pulses import ROLL_OFF, SAMPLES_PER_SYMBOL

BAND_EDGE = (1 + ROLL_OFF) / (2 * SAMPLES_PER_SYMBOL)  # cycles a sample
_PEAK_PERCENTILE = 99.9
_EXTRA = 64  # samples on each side of the frame, for finer frequencies


def observed(frames: Frames) -> slice:
    """The columns of a burst that `emission` should be given."""
    return slice(frames.margin - _EXTRA, frames.window.stop + _EXTRA)


def emission(sent: Samples, counts: NDArray[np.intp]) -> dict[str, Any]:
    """For classes of `counts` bursts: the peak-to-average power ratio, and the share of power beyond the band."""
    taper, outside = np.hanning(sent.shape[1]).astype(np.float32), np.abs(fft.fftfreq(sent.shape[1])) > BAND_EDGE
    classes = np.split(sent, np.cumsum(counts)[:-1])
    powers = [np.abs(bursts) ** 2 for bursts in classes]
    spectra = [np.sum(np.abs(fft.fft(bursts * taper)) ** 2, axis=0) for bursts in classes]
    return {
        "papr_db": to_db([np.percentile(power, _PEAK_PERCENTILE) / power.mean() for power in powers]),
        "out_of_band_db": to_db([spectrum[outside].sum() / spectrum.sum() for spectrum in spectra]),
    }
