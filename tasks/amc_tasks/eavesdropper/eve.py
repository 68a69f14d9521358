"""Eve classifies what reaches her, key and all."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, InputError, row_by_row
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import amplitude_of
from amc_tasks.eavesdropper.link import Link
from amc_tasks.metrics.judging import Judge
from amc_tasks.metrics.scores import Rows


class Hearing:
    """The parts of the frames at Eve's antenna."""

    def __init__(self, link: Link) -> None:
        self.frames, overlay = link.frames, link.overlay()
        self._signal, self._noise = link.signal()[:, self.frames.window].copy(), link.noise(margin=0).copy()
        self._overlay = None if overlay is None else overlay[:, self.frames.window].copy()

    def received(self, signal_db: float, key_db: float, rows: Rows = slice(None)) -> Samples:
        received: Samples = np.float32(amplitude_of(signal_db)) * self._signal[rows] + self._noise[rows]
        if self._overlay is not None:
            received += np.float32(amplitude_of(key_db)) * self._overlay[rows]
        return received


def listen(
    judge: Judge,
    equalise: Callable[[Samples], Samples] | None,
    hearing: Hearing,
    frames_per_answer: int,
    signal_db: NDArray[Any],
    key_db: NDArray[Any],
) -> Arrays:
    """Powers are as received, over the noise. No frame serves two answers, so that answers are independent."""
    frames = hearing.frames
    if frames.counts.min() < frames_per_answer:
        raise InputError(f"eve_frames is {frames_per_answer}, but a class has only {frames.counts.min()} test frames")
    used = frames.ranks < (frames.counts - frames.counts % frames_per_answer)[frames.labels]
    heard_for = np.flatnonzero(used).reshape(-1, frames_per_answer)
    questions = Frames(frames.bursts[heard_for[:, 0], :0], frames.labels[heard_for[:, 0]], frames.classes)

    def cell(signal_db: float, key_db: float) -> dict[str, Any]:
        def hear(answers: Rows) -> Samples:
            received = hearing.received(signal_db, key_db, heard_for[answers].ravel())
            received = equalise(received) if equalise else received
            return received.reshape(-1, frames_per_answer, frames.length)

        return judge(hear, questions)

    return row_by_row(cell, signal_db, key_db)
