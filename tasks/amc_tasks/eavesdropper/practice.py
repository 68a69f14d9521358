"""What a listener's classifier hears in training: fresh noise, SNRs and phases in every epoch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import amplitude_of, phasor
from amc_tasks.eavesdropper.link import Link

_KEY_OVER_SIGNAL_DB = (-15, 20)  # the additive keys that a retrained Eve prepares for
_OVERFLOW = 1e12


def present(
    frames: Frames,
    stream: np.random.Generator,
    *,
    link: Callable[..., Link],
    snr_db: tuple[float, float],
    undo: bool,
    equalise: Callable[[Samples], Samples] | None,
) -> Samples:
    fresh = link(frames=frames, receiver="training", seed=int(stream.integers(2**62)))

    def uniform(low: float, high: float) -> NDArray[np.float32]:
        return stream.uniform(low, high, (len(frames), 1)).astype(np.float32)

    if undo:
        signal, noise = (part[:, frames.window] for part in (fresh.undone_signal(), fresh.undone_noise()))
    else:
        signal, noise = fresh.signal()[:, frames.window], fresh.noise(margin=0)
        if (overlay := fresh.overlay()) is not None:
            signal = signal + amplitude_of(uniform(*_KEY_OVER_SIGNAL_DB)) * overlay[:, frames.window]
    with np.errstate(over="ignore", invalid="ignore"):
        heard: Samples = amplitude_of(uniform(*snr_db)) * phasor(uniform(0, 2 * np.pi)) * signal + noise
        if undo:  # a frame that an unstable inverse blew up teaches nothing, and would turn the weights to NaN
            heard[~(np.abs(heard) < _OVERFLOW).all(axis=1)] = 0
    return equalise(heard) if equalise else heard
