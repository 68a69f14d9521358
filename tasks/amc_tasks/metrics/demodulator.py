"""Demodulates the linear classes, for a receiver who knows the class, the timing, the carrier and the fading."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.signals.generator import carrier
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL, SPAN, TIMINGS, root_raised_cosine

__all__ = ["MARGIN", "Demodulator"]

MARGIN = SAMPLES_PER_SYMBOL * SPAN // 2  # samples that the matched filter reads at each end of a frame


class Demodulator:
    """The matched filter and the nearest point, for frames that carry their symbols.

    It divides by the channel's gain at the carrier. So it undoes flat fading, but no interference between symbols.

    Args:
        frames: As they were sent, with a margin of at least `MARGIN`.
        propagate: What the channel does to bursts, without its noise.
    """

    def __init__(self, frames: Frames, propagate: Callable[[Samples], Samples]) -> None:
        if frames.message is None or frames.margin < MARGIN:
            raise ValueError(f"bit errors need noiseless synthetic frames, with a margin of at least {MARGIN}")
        self._frames, self._message = frames, frames.message
        self._channel = propagate(carrier(frames.message.carriers, frames.length, frames.margin))
        times = (
            np.arange(SPAN * SAMPLES_PER_SYMBOL) / SAMPLES_PER_SYMBOL - SPAN / 2 + np.arange(TIMINGS)[:, None] / TIMINGS
        )
        self._taps = (root_raised_cosine(times) / SAMPLES_PER_SYMBOL).astype(np.float32)[
            frames.message.timings % TIMINGS
        ]
        # Dividing by a deep fade makes an error of any size, whose plain mean square does not settle.
        with np.errstate(divide="ignore", invalid="ignore"):
            self._weights = np.nan_to_num(1 / self._at_symbols(np.abs(self._channel) ** -2, self._taps**2))

    def sample(self, bursts: Samples) -> Samples:
        """The matched filter's output at the symbols that peak within the frame, (frames, symbols)."""
        return self._at_symbols(bursts / self._channel, self._taps)

    def _at_symbols(self, bursts: NDArray[Any], taps: NDArray[Any]) -> NDArray[Any]:
        start = self._frames.margin + SAMPLES_PER_SYMBOL * (1 - SPAN // 2)
        windows = sliding_window_view(bursts, taps.shape[1], axis=1)
        at_symbols = windows[:, start::SAMPLES_PER_SYMBOL][:, : self._message.symbols.shape[1]]
        return np.asarray(np.einsum("fsn,fn->fs", at_symbols, taps))

    def errors(self, samples: Samples) -> dict[str, NDArray[Any]]:
        """`ber`, `evm` and `bits` by class, for samples at the scale sent. NaN for a class that is not linear.

        In `evm`, each symbol is weighted by the channel's power gain, so that it is the error as it was received.
        """
        ber, evm, bits = np.full((3, len(self._frames.classes)), np.nan)
        for label, name in enumerate(self._frames.classes):
            if len(points := self._message.constellations[name]):
                own = self._frames.labels == label
                received, sent = samples[own].ravel(), self._message.symbols[own].ravel()
                closeness = points.view(np.float32).reshape(-1, 2) @ received.view(np.float32).reshape(-1, 2).T
                decided = (2 * closeness - np.abs(points[:, None]) ** 2).argmax(0)
                bits[label] = len(sent) * np.log2(len(points))
                ber[label] = np.bitwise_count(decided ^ sent).sum() / bits[label]
                squares = np.abs(received - points[sent]).astype(float) ** 2
                mean_square = np.average(squares, weights=self._weights[own].ravel())
                evm[label] = np.nan_to_num(np.sqrt(mean_square), nan=np.inf, posinf=np.inf)
        return {"ber": ber, "evm": evm, "bits": bits}
