"""A causal filter, which Bob undoes with the recursion 1/H(z), or by MMSE."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import lfilter

from amc_sweep import Arrays, InputError
from amc_tasks.channels.inverse import filtered, inverse
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.eavesdropper.schemes import plain

_SETTLED = 1e-3  # of the inverse's impulse response
_LONGEST_LEAD_IN = 2**15
_LEAD_IN_AT_ONCE = 256
_FREQUENCIES = 2**16


def delayed_copies(frames: Frames, taps: int) -> NDArray[np.complex64]:
    """s[n − k], as (frames, n, k), for n in the classified window."""
    return sliding_window_view(frames.bursts[:, frames.margin - taps + 1 : frames.window.stop], taps, axis=1)[..., ::-1]


def autocorrelations(frames: Frames, taps: int) -> NDArray[np.complex128]:
    """Each class's R, for which the filter h gives the mean output power hᴴ·R·h."""
    copies = delayed_copies(frames, taps)
    flat = (copies[frames.labels == label].reshape(-1, taps).astype(complex) for label in range(len(frames.classes)))
    return np.array([rows.conj().T @ rows / len(rows) for rows in flat])


def finish(key: Arrays, frames: Frames) -> Arrays:
    """Scale the taps once for each class, so that none transmits more or less than P_T."""
    taps = plain.proposed(key, "taps").astype(complex)
    if not taps[:, 0].all():
        raise InputError(
            "a filter key's first tap must not be 0, since Bob's inverse divides by it; leave out the delay"
        )
    powers = np.einsum("ck,ckl,cl->c", taps.conj(), autocorrelations(frames, taps.shape[1]), taps).real
    radius = max(map(_zero_radius, taps))
    return {
        "taps": taps / np.sqrt(powers)[:, None],
        "delay": np.array(0),
        "zero_radius": np.array(radius),
        "inverse_stable": np.array(radius < 1),
    }


class Scheme(plain.Scheme):
    def __init__(self, key: Arrays) -> None:
        self._taps, self._is_stable = key["taps"], bool(key["inverse_stable"])
        self.size = self._taps.shape[1]

    @cached_property
    def noise_gain(self) -> float:  # type: ignore[override]
        return float(np.mean(np.abs(np.fft.fft(self._taps, _FREQUENCIES)) ** -2)) if self._is_stable else math.inf

    def apply(self, frames: Frames, seed: int) -> Samples:
        return self._by_block(frames, lambda taps, bursts, *_: lfilter(taps, [1, 0], bursts))

    def undo(self, frames: Frames, seed: int) -> Samples:
        return self._by_block(frames, lambda taps, bursts, *_: lfilter([1], taps, bursts))

    def undo_noise(self, frames: Frames, seed: int) -> Samples:
        def settled(taps: NDArray[Any], noise: Samples, name: str, number: int) -> NDArray[Any]:
            state, radius = np.zeros((len(noise), len(taps) - 1), complex), _zero_radius(taps)
            # Long enough for a stable inverse to settle, and for an unstable one to show it.
            lead_in = min(-math.log(_SETTLED) / (abs(math.log(radius or _SETTLED)) or 1e-9), _LONGEST_LEAD_IN)
            for part in range(math.ceil((lead_in - frames.margin) / _LEAD_IN_AT_ONCE)):
                earlier = complex_normal(rng(seed, "lead-in", name, number, part), len(noise), _LEAD_IN_AT_ONCE)
                _, state = lfilter([1], taps, earlier, zi=state)
            return np.asarray(lfilter([1], taps, noise, zi=state)[0])

        return self._by_block(frames, settled)

    def undo_by_mmse(self, frames: Frames, seed: int, snr: Any) -> Samples:
        """It looks ahead as well as back, and so is stable wherever the zeros lie."""
        responses = np.fft.fft(self._taps, frames.bursts.shape[1]).astype(np.complex64)
        return filtered(frames.bursts, inverse(responses[frames.labels], snr))

    def _by_block(self, frames: Frames, process: Callable[..., NDArray[Any]]) -> Samples:
        processed = np.empty_like(frames.bursts)
        with np.errstate(over="ignore", invalid="ignore"):  # an unstable inverse is a result, not a fault
            for name, number, rows in frames.blocks():
                processed[rows] = process(self._taps[frames.classes.index(name)], frames.bursts[rows], name, number)
        return processed


def _zero_radius(taps: NDArray[Any]) -> float:
    return float(np.abs(np.roots(taps)).max(initial=0))
