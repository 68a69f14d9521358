"""Eve classifies what reaches her, key and all. Where there are several Eves, validation frames choose among them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, InputError, row_by_row
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import rng
from amc_tasks.eavesdropper.eves.heard import Capture, Heard, View
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.trial import trial
from amc_tasks.learning.classifier import Decider
from amc_tasks.metrics.scores import Rows

_BURSTS_AT_ONCE = 1024


class Hearing:
    """The parts of the frames at Eve's antenna, or of the `whole` bursts."""

    def __init__(self, link: Link, whole: bool = False) -> None:
        self.link, self.frames, width = link, link.frames, link.width if whole else link.frames.length
        self._parts, self._noise = link.parts(width), np.ascontiguousarray(link.noise_in(width))

    def heard(self, signal_db: float, key_db: float, rows: Rows = slice(None)) -> Heard:
        received = self._parts.weighed(signal_db, key_db, rows) + self._noise[rows]
        return self.link.heard(received, self._parts.power(signal_db, key_db))


class Recorder:
    """Captures `count` of the link's bursts, whatever their classes."""

    def __init__(self, link: Link, count: int, kind: str) -> None:
        if count > len(link.frames):
            raise InputError(f"eve_capture is {count}, but there are only {len(link.frames)} training frames to record")
        self._hearing, self._kind = Hearing(link, whole=True), kind
        self._rows = rng(link.seed, "capture").permutation(len(link.frames))[:count]

    def capture(self, signal_db: float, key_db: float, unkeyed: Frames) -> Capture:
        bursts = self._hearing.heard(signal_db, key_db, self._rows).bursts
        return Capture(bursts, unkeyed.bursts, self._kind, self._hearing.link.key.size)


class Candidate(NamedTuple):
    classifier: Decider
    judge: Callable[..., dict[str, Any]]
    view: View | None
    hears_bursts: bool
    records: bool
    adapts: bool


def listen(
    candidates: Sequence[tuple[Any, ...] | None],
    hearing: Hearing,
    validation: Hearing | None,
    recorder: Recorder | None,
    unkeyed: Frames | None,
    frames_per_answer: int,
    signal_db: NDArray[Any],
    key_db: NDArray[Any],
) -> Arrays:
    """`candidates` has the fields of a `Candidate` for each Eve of the catalogue, or None for one who is not tried.

    Powers are as received, over the noise. No frame serves two answers, so that answers are independent.
    """
    eves = {place: Candidate(*fields) for place, fields in enumerate(candidates) if fields}
    questions, heard_for = _questions(hearing.frames, frames_per_answer)

    def cell(signal_db: float, key_db: float) -> dict[str, Any]:
        capture = recorder.capture(signal_db, key_db, unkeyed) if recorder and unkeyed else None

        def tried(eve: Candidate) -> tuple[float, Decider]:
            if validation is None:
                return np.nan, eve.classifier
            seen = _seen(eve, partial(validation.heard, signal_db, key_db), capture, np.arange(len(validation.frames)))
            return trial(eve.classifier, seen, validation.frames, frames_per_answer, eve.adapts)

        def tested(eve: Candidate, classifier: Decider) -> dict[str, Any]:
            def hear(answers: Rows) -> Samples:
                seen = _seen(eve, partial(hearing.heard, signal_db, key_db), capture, heard_for[answers].ravel())
                return seen.reshape(-1, frames_per_answer, seen.shape[1])

            return eve.judge(hear, questions, classifier=classifier)

        def by_candidate(values: dict[int, float]) -> NDArray[np.float64]:
            return np.array([values.get(place, np.nan) for place in range(len(candidates))], float)

        trials, tests = {}, {}
        for place, eve in eves.items():
            trials[place], classifier = tried(eve)
            tests[place] = tested(eve, classifier)
        chosen = max(trials, key=trials.__getitem__)
        return tests[chosen] | {
            "chosen": by_candidate({place: place == chosen for place in eves}),
            "candidate_accuracy": by_candidate({place: test["accuracy"] for place, test in tests.items()}),
            "candidate_validation_accuracy": by_candidate(trials),
        }

    return row_by_row(cell, signal_db, key_db)


def _questions(frames: Frames, frames_per_answer: int) -> tuple[Frames, NDArray[np.intp]]:
    """The true class of each answer, and the frames that she hears for it."""
    if frames.counts.min() < frames_per_answer:
        raise InputError(f"eve_frames is {frames_per_answer}, but a class has only {frames.counts.min()} test frames")
    used = frames.ranks < (frames.counts - frames.counts % frames_per_answer)[frames.labels]
    heard_for = np.flatnonzero(used).reshape(-1, frames_per_answer)
    return replace(frames, bursts=frames.bursts[:, :0], margin=0, message=None).select(heard_for[:, 0]), heard_for


def _seen(eve: Candidate, hear: Callable[[Rows], Heard], capture: Capture | None, rows: NDArray[np.intp]) -> Samples:
    """What her classifier is given."""

    def part(rows: NDArray[np.intp]) -> Samples:
        heard = hear(rows)
        everything = heard.everything if eve.hears_bursts else heard.frames
        own = replace(heard, everything=everything, capture=capture if eve.records else None)
        seen = eve.view(own) if eve.view else own.frames
        if not (isinstance(seen, np.ndarray) and seen.ndim == 2 and len(seen) == len(rows)):
            raise InputError("an Eve's function must return a NumPy array with a row of samples for each burst")
        return seen.astype(np.complex64, copy=False)

    return np.concatenate([part(rows[start:][:_BURSTS_AT_ONCE]) for start in range(0, len(rows), _BURSTS_AT_ONCE)])
