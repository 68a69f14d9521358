"""A labelled set of frames, as every stage receives it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays
from amc_tasks.core.randomness import BLOCK, rng
from amc_tasks.core.units import mean_power

__all__ = ["Frames"]

Samples = NDArray[np.complex64]


@dataclass(frozen=True)
class Message:
    """What noiseless synthetic frames carry, with a row for each. A demodulator checks its bits against this."""

    symbols: NDArray[Any]  # those that peak within the frame
    timings: NDArray[Any]
    carriers: NDArray[Any]  # each one's phase and offset
    constellations: Mapping[str, Samples]  # by class; empty for one that is not linear

    def select(self, rows: NDArray[Any] | slice) -> Self:
        return replace(self, symbols=self.symbols[rows], timings=self.timings[rows], carriers=self.carriers[rows])


@dataclass(frozen=True)
class Frames:
    """Labelled bursts, in order of class. Each is the frame that a classifier sees, with a margin at both ends.

    Attributes:
        bursts: Complex, (N, margin + length + margin). `samples` are the frames alone, and `window` their columns.
        labels: Each one's position in `classes`, (N,).
        classes: The classes' names.
        margin: Samples at each end.
        message: What they carry. None for recorded or noisy frames.
    """

    bursts: Samples
    labels: NDArray[np.intp]
    classes: tuple[str, ...]
    margin: int = 0
    message: Message | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def length(self) -> int:
        return int(self.bursts.shape[1]) - 2 * self.margin

    @property
    def window(self) -> slice:
        return slice(self.margin, self.margin + self.length)

    @property
    def samples(self) -> Samples:
        return self.bursts[:, self.window]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """Each frame's position within its class."""
        return np.arange(len(self)) - np.searchsorted(self.labels, self.labels)

    def select(self, rows: NDArray[Any] | slice) -> Self:
        message = self.message and self.message.select(rows)
        return replace(self, bursts=self.bursts[rows], labels=self.labels[rows], message=message)

    def blocks(self) -> Iterator[tuple[str, int, slice]]:
        """The class, number and rows of each run of frames that share their random streams."""
        for name, stop, count in zip(self.classes, np.cumsum(self.counts), self.counts, strict=True):
            for number, start in enumerate(range(stop - count, stop, BLOCK)):
                yield name, number, slice(start, min(start + BLOCK, stop))

    def random(
        self, seed: int, purpose: str, draw: Callable[[np.random.Generator], NDArray[Any]], rows: slice = slice(None)
    ) -> NDArray[Any]:
        """A value for each frame of `rows`, where `draw` gives BLOCK of them. A frame gets the same in any set."""
        start, stop, _ = rows.indices(len(self))
        return np.concatenate(
            [
                draw(rng(seed, purpose, name, number))[max(start - own.start, 0) : min(stop, own.stop) - own.start]
                for name, number, own in self.blocks()
                if own.start < stop and start < own.stop
            ]
        )


def assemble(
    parts: Sequence[Arrays],
    classes: tuple[str, ...],
    count: int | None,
    length: int,
    margin: int,
    unit_power: bool = False,
    scale: Arrays | None = None,
) -> Frames:
    """Join stored parts, keeping at most `count` frames of a class. Recorded frames are mirrored into their margins."""
    names = np.concatenate([part["modulation"] for part in parts])
    rows = [np.flatnonzero(names == name)[:count] for name in classes]

    def joined(field: str) -> NDArray[Any]:
        return np.concatenate([part[field] for part in parts])[np.concatenate(rows)]

    bursts, message = joined("bursts"), None
    if "symbols" in parts[0]:
        constellations = {str(part["modulation"][0]): part["points"] for part in parts}
        message = Message(joined("symbols"), joined("timings"), joined("carriers"), constellations)
    if unit_power:
        bursts /= np.sqrt(mean_power(bursts, axis=1))[:, None]
    if scale:
        bursts *= scale["test_scale"]
    if margin and bursts.shape[1] == length:
        bursts = np.pad(bursts, ((0, 0), (margin, margin)), mode="reflect")
    return Frames(bursts, np.repeat(np.arange(len(classes)), list(map(len, rows))), classes, margin, message)


def match_power(frames: Frames, like: Frames) -> Arrays:
    return {"test_scale": np.sqrt(mean_power(like.samples) / mean_power(frames.samples))}
