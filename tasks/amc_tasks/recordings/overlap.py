"""Finds out whether a file's frames are overlapping windows of a longer signal, as RadioML 2016.04c's are."""

import numpy as np
from numpy.typing import NDArray

_SAME = 0.9999  # the squared correlation of two copies, allowing for rounding
_FEWEST_SHARED = 12  # samples


def common_hop(earlier: NDArray[np.complex64], later: NDArray[np.complex64]) -> int | None:
    """The step at which over half of the `later` frames start within their `earlier` one, whatever their scales.

    It goes by the differences between samples, since a steady carrier looks the same at any step.
    """
    tails, heads = (np.diff(frames.astype(complex), axis=1) for frames in (earlier, later))
    if (width := tails.shape[1]) < _FEWEST_SHARED:
        return None
    spectra = np.fft.fft(tails, 2 * width) * np.fft.fft(heads, 2 * width).conj()
    products = np.abs(np.fft.ifft(spectra)[:, :width]) ** 2
    energies = np.cumsum(np.abs(tails[:, ::-1]) ** 2, axis=1)[:, ::-1] * np.cumsum(np.abs(heads) ** 2, axis=1)[:, ::-1]
    shares = ((products > _SAME * energies) & (energies > 0)).mean(axis=0)[: width - _FEWEST_SHARED + 1]
    hops = np.flatnonzero(shares > 0.5)
    return int(hops[0]) if len(hops) == 1 and hops[0] else None
