"""What a listener's classifier hears in training: fresh noise, SNRs and phases in every epoch."""

from collections.abc import Callable

import numpy as np

from amc_tasks.eavesdropper.link import Link
from amc_tasks.frames import Frames, Samples
from amc_tasks.signals.modulations import phasor
from amc_tasks.units import amplitude_of

_KEY_OVER_SIGNAL_DB = (-15, 20)  # the additive keys that a retrained Eve prepares for


def present(
    frames: Frames, stream: np.random.Generator, *, link: Callable[..., Link], snr_db: tuple[float, float], undo: bool
) -> Samples:
    fresh = link(frames=frames, listener="training", seed=int(stream.integers(2**62)))

    def uniform(low: float, high: float) -> np.ndarray:
        return stream.uniform(low, high, (len(frames), 1)).astype(np.float32)

    signal, noise = (fresh.undone_signal(), fresh.undone_noise()) if undo else (fresh.signal(), fresh.noise())
    signal, overlay = signal[:, frames.window], None if undo else fresh.overlay()
    if overlay is not None:
        signal = signal + amplitude_of(uniform(*_KEY_OVER_SIGNAL_DB)) * overlay[:, frames.window]
    gains = amplitude_of(uniform(*snr_db)) * phasor(uniform(0, 2 * np.pi))
    return np.asarray(gains * signal + noise[:, frames.window], np.complex64)
