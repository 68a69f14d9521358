"""Blind equalisation by the least-squares constant-modulus algorithm, frame by frame."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amc_tasks.core.frames import Samples
from amc_tasks.core.units import mean_power

_TAPS, _SPACING = 9, 4  # half a symbol apart, over four symbols
_ITERATIONS = 8
_LOADING = 0.01  # keeps the taps from chasing the noise where the signal has no power
_AT_ONCE = 256


def equalise(frames: Samples) -> Samples:
    return np.concatenate([_equalise(frames[start : start + _AT_ONCE]) for start in range(0, len(frames), _AT_ONCE)])


def _equalise(frames: Samples) -> Samples:
    """In turn: take the output's phase as the wanted signal, and fit the taps to that."""
    reach = _SPACING * (_TAPS // 2)
    output = (frames / np.sqrt(mean_power(frames, axis=1))[:, None]).astype(np.complex64)[..., None]
    padded = np.pad(output[..., 0], ((0, 0), (reach, reach)))
    delayed = np.ascontiguousarray(sliding_window_view(padded, 2 * reach + 1, axis=1)[..., ::_SPACING])
    adjoint = delayed.conj().transpose(0, 2, 1)
    fit = np.linalg.inv(adjoint @ delayed + _LOADING * frames.shape[1] * np.eye(_TAPS, dtype=np.float32)) @ adjoint
    for _ in range(_ITERATIONS):
        output = delayed @ (fit @ (output / np.abs(output).clip(1e-12)))
    return np.asarray(output[..., 0])
