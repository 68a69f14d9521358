"""No key, and the base of all schemes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, InputError
from amc_tasks.core.frames import Frames, Samples


def proposed(key: Arrays, name: str) -> NDArray[Any]:
    """The array that a scheme needs of a key's function, as (classes, values)."""
    if name not in key:
        raise InputError(
            f"the key's scheme needs `{name}`, but its function returned {', '.join(key)}; see Key's `scheme`"
        )
    if key[name].ndim != 2 or not np.isfinite(key[name]).all() or not key[name].any(axis=1).all():
        raise InputError(f"a key's `{name}` must be one row of finite numbers, and not all zero")
    return key[name]


class Scheme:
    """Methods take whole bursts. `seed` names what is drawn for each burst."""

    noise_gain = 1.0  # of Bob's inverse
    distortion = 0.0  # the share of the signal's power that Bob never gets back
    size = 0  # of a fixed key, which is no secret: the samples of its period, or its taps
    tail = 0  # samples that `apply` adds at each end, over the neighbouring bursts, and that `undo` gets too
    band = 0.0  # cycles a sample, either way, within which it moves the signal's frequencies about

    def apply(self, frames: Frames, seed: int) -> Samples:
        """Alice's filter. Its output has unit mean power."""
        return frames.bursts

    def undo(self, frames: Frames, seed: int) -> Samples:
        """Bob's inverse, with any delay taken out."""
        return frames.bursts

    def undo_noise(self, frames: Frames, seed: int) -> Samples:
        """The same, for noise, which was there long before the burst began."""
        return self.undo(frames, seed)

    def undo_by_mmse(self, frames: Frames, seed: int, snr: Any) -> Samples:
        """The same for a known in-band SNR, one or (N, 1). It differs only for a key that amplifies noise."""
        return self.undo(frames, seed)

    def overlay(self, frames: Frames, seed: int, delay: float = 0) -> Samples | None:
        """What Alice adds, at unit power and `delay` samples late."""
        return None

    def leftover_power(self, gain: Any, delay: float) -> Any:
        """Of the overlay, once Bob has subtracted `gain` times a copy that is `delay` samples late."""
        return 0.0
