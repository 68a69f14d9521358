"""What a listener's classifier hears in training: fresh noise, SNRs, phases and hops in every epoch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import phasor
from amc_tasks.eavesdropper.eves.heard import View
from amc_tasks.eavesdropper.link import Link

_KEY_OVER_SIGNAL_DB = (-15, 20)  # the additive keys that an adapting Eve prepares for


class Lesson:
    """One epoch's link, with an SNR and a phase for each frame, (N, 1)."""

    def __init__(
        self, frames: Frames, stream: np.random.Generator, link: Callable[..., Link], snr_db: tuple[float, float]
    ) -> None:
        def uniform(low: float, high: float) -> NDArray[np.float32]:
            return stream.uniform(low, high, (len(frames), 1)).astype(np.float32)

        self.link = link(frames=frames, receiver="training", seed=int(stream.integers(2**62)))
        self.signal_db, self.turn = uniform(*snr_db), phasor(uniform(0, 2 * np.pi))
        self.key_db = self.signal_db + uniform(*_KEY_OVER_SIGNAL_DB)


def present(
    frames: Frames,
    stream: np.random.Generator,
    *,
    link: Callable[..., Link],
    snr_db: tuple[float, float],
    view: View | None,
    hears_bursts: bool,
) -> Samples:
    """What reaches the antenna, after an Eve's function if there is one."""
    lesson = Lesson(frames, stream, link, snr_db)
    width, levels = lesson.link.width if hears_bursts else frames.length, (lesson.signal_db, lesson.key_db)
    parts = lesson.link.parts(width)
    received = lesson.turn * parts.weighed(*levels) + lesson.link.noise_in(width)
    return view(lesson.link.heard(received, parts.power(*levels))) if view else received
