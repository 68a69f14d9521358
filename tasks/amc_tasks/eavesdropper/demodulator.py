"""Demodulates the linear classes, for a Bob who knows the class, the timing, the carrier and his fading."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from amc_tasks.eavesdropper.link import Link
from amc_tasks.frames import Samples
from amc_tasks.randomness import rng
from amc_tasks.signals.generator import draw_message
from amc_tasks.signals.modulations import MODULATIONS, Linear
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL, SPAN, TIMINGS, root_raised_cosine
from amc_tasks.units import mean_power


class Demodulator:
    """For synthetic test frames, whose symbols it draws again from their streams."""

    def __init__(self, link: Link) -> None:
        self._frames = frames = link.frames
        self._count = frames.length // SAMPLES_PER_SYMBOL
        sent, timings, carriers = [], [], []
        for name, number, rows in frames.blocks():
            message = draw_message(name, rng(link.seed, "test", name, number), frames.length, frames.margin)
            first, kept = (message.surplus + frames.margin) // SAMPLES_PER_SYMBOL + SPAN // 2, rows.stop - rows.start
            sent.append(message.symbols[:kept, first : first + self._count])
            timings.append(message.timings[:kept])
            carriers.append(message.carrier[:kept])
        self._sent, self._channel = np.concatenate(sent), link.propagate(np.concatenate(carriers))
        times = (
            np.arange(SPAN * SAMPLES_PER_SYMBOL) / SAMPLES_PER_SYMBOL - SPAN / 2 + np.arange(TIMINGS)[:, None] / TIMINGS
        )
        self._taps = (root_raised_cosine(times) / SAMPLES_PER_SYMBOL).astype(np.float32)[np.concatenate(timings)]

    def sample(self, bursts: Samples) -> Samples:
        """The matched filter's output at the symbols that peak within the frame."""
        start = self._frames.margin + SAMPLES_PER_SYMBOL * (1 - SPAN // 2)
        windows = sliding_window_view(bursts / self._channel, self._taps.shape[1], axis=1)
        return np.asarray(np.einsum("fsn,fn->fs", windows[:, start::SAMPLES_PER_SYMBOL][:, : self._count], self._taps))

    def judge(self, samples: Samples) -> dict[str, NDArray[Any]]:
        """By class, for samples at the constellations' own scale. NaN for a class that is not linear."""
        ber, evm, bits = np.full((3, len(self._frames.classes)), np.nan)
        for label, name in enumerate(self._frames.classes):
            if isinstance(modulation := MODULATIONS[name], Linear):
                own, points = self._frames.labels == label, modulation.points
                received, sent = samples[own].ravel(), self._sent[own].ravel()
                closeness = points.view(np.float32).reshape(-1, 2) @ received.view(np.float32).reshape(-1, 2).T
                decided = (2 * closeness - np.abs(points[:, None]) ** 2).argmax(0)
                bits[label] = len(sent) * np.log2(len(points))
                ber[label] = np.bitwise_count(decided ^ sent).sum() / bits[label]
                evm[label] = np.nan_to_num(np.sqrt(mean_power(received - points[sent])), nan=np.inf, posinf=np.inf)
        return {"ber": ber, "evm": evm, "bits": bits}
