"""What a retrained Bob's classifier hears in training: the frames once he has undone the key."""

from collections.abc import Callable

import numpy as np

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import amplitude_of
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.practice import Lesson
from amc_tasks.eavesdropper.receiver import Receiver

_OVERFLOW = 1e12


def present(
    frames: Frames,
    stream: np.random.Generator,
    *,
    link: Callable[..., Link],
    snr_db: tuple[float, float],
    receiver: Callable[[Link], Receiver] | None,
) -> Samples:
    lesson = Lesson(frames, stream, link, snr_db)
    with np.errstate(over="ignore", invalid="ignore"):
        if receiver:
            undone = receiver(lesson.link).recover(lesson.signal_db, np.nan)[0]
        else:
            undone = amplitude_of(lesson.signal_db) * lesson.link.undone_signal() + lesson.link.undone_noise()
        heard: Samples = lesson.turn * undone[:, frames.window]
        # A frame that an unstable inverse blew up teaches nothing, and would turn the weights to NaN.
        heard[~(np.abs(heard) < _OVERFLOW).all(axis=1)] = 0
    return heard
