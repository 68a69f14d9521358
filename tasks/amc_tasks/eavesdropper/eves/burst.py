"""An Eve who hears whole bursts: measures of the spectrum, against what her SNR leads her to expect, and the samples.

A shuffle of a burst's frequencies keeps the set of their magnitudes, so she sorts them. And no unitary key changes a
burst's energy, so she weighs it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_tasks.core.frames import Samples
from amc_tasks.eavesdropper.eves.heard import Heard
from amc_tasks.metrics.emission import BAND_EDGE

_RANKS, _BANDS_INSIDE, _BANDS_OUTSIDE = 64, 32, 28
_SURPRISES = (0.5, 1, 1.5, 2, 2.5, 3)
_NEVER_ZERO = 1e-3


def view(heard: Heard) -> Samples:
    """The measures, two to a column as `models.burst` takes them, and then all that she hears at half the rate."""
    kept = heard.everything.shape[1] // 2
    spectra = fft.fft(heard.everything, norm="ortho")
    halved = fft.ifft(spectra[:, fft.fftfreq(kept, 1 / kept).round().astype(int)], norm="ortho")
    samples = halved / np.sqrt(1 + 2 * heard.power)
    measures = np.hstack([_spectrum(heard), _energies(heard, spectra)])
    return np.hstack([measures.view(np.complex64), samples], dtype=np.complex64)


def _spectrum(heard: Heard) -> NDArray[np.float32]:
    """Each is of order 1."""
    cycles = fft.fftshift(fft.fftfreq(heard.span))
    powers = fft.fftshift(np.abs(fft.fft(heard.bursts, norm="ortho")) ** 2, axes=1)
    is_inside = np.abs(cycles) <= BAND_EDGE
    expected = np.float32(1 + heard.power / is_inside.mean()) + np.zeros((len(powers), 1), np.float32)
    inside = powers[:, is_inside] / expected

    count = inside.shape[1]
    ranks = np.linspace(0, count - 1, _RANKS).round().astype(int)
    of_gaussian_noise = np.sqrt(-np.log(1 - (ranks + 0.5) / count))
    sorted_magnitudes = 5 * (np.sqrt(np.sort(inside)[:, ranks]) - of_gaussian_noise)

    # Bands outside are narrow near the edge, where a class's skirts are.
    edges = np.geomspace(1, np.sum(cycles > BAND_EDGE), _BANDS_OUTSIDE // 2 + 1) - 1
    sides = powers[:, cycles > BAND_EDGE], powers[:, cycles < -BAND_EDGE][:, ::-1]
    outside = [np.log(_means(side, edges) + _NEVER_ZERO) for side in sides]
    shape = np.sqrt(_means(inside, np.linspace(0, count, _BANDS_INSIDE + 1))) - 1

    snr = np.log(expected) / 2 - 2
    return np.hstack([sorted_magnitudes, shape, *outside, snr], dtype=np.float32)


def _energies(heard: Heard, spectra: Samples) -> NDArray[np.float32]:
    """How far the in-band energy is from its mean, in units of the spread that the noise alone would give it."""
    inside = spectra[:, np.abs(fft.fftfreq(spectra.shape[1])) <= BAND_EDGE]
    sent, bins = heard.power * heard.span, inside.shape[1]
    excess = np.sum(np.abs(inside) ** 2, axis=1, keepdims=True) - sent - bins
    surprise = np.arcsinh(excess / np.sqrt(bins + 2 * sent))
    steps = (np.tanh(2 * (sign * surprise - step)) for sign in (1, -1) for step in _SURPRISES)
    return np.hstack([surprise, surprise**2 - 1, np.arcsinh(10 * excess / (sent + bins)), *steps], dtype=np.float32)


def _means(values: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """Over the columns between each pair of edges, and over one at least."""
    starts, stops = edges[:-1].astype(int), edges[1:].astype(int)
    return np.stack([values[:, a : max(b, a + 1)].mean(1) for a, b in zip(starts, stops, strict=True)], axis=1)
