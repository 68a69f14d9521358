"""Keys that know nothing of the classifier: the controls for an additive attack."""

import numpy as np

from amc_sweep import Arrays
from amc_tasks.core.randomness import complex_normal
from amc_tasks.core.units import mean_power
from amc_tasks.eavesdropper.crafting import Design


def white(design: Design) -> Arrays:
    return {"waveform": complex_normal(design.stream, design.frames.length)}


def inband(design: Design) -> Arrays:
    """Gaussian, with the signals' mean spectrum."""
    length = design.frames.length
    spectrum = mean_power(np.fft.fft(design.frames.samples * np.hanning(length)), axis=0)
    return {"waveform": np.fft.ifft(np.sqrt(spectrum) * complex_normal(design.stream, length))}
