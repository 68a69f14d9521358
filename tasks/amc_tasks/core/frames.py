"""A labelled set of frames, as every stage receives it."""

from collections import defaultdict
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
        clusters: A number for each, (N,). Frames that were cut from one annotation or capture share one.
    """

    bursts: Samples
    labels: NDArray[np.intp]
    classes: tuple[str, ...]
    margin: int = 0
    message: Message | None = None
    clusters: NDArray[np.intp] | None = None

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
    def power(self) -> float:
        """The frames' mean power."""
        return float(sum(mean_power(self.samples[rows], axis=1).sum() for *_, rows in self.blocks()) / len(self))

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """Each frame's position within its class."""
        return np.arange(len(self)) - np.searchsorted(self.labels, self.labels)

    def select(self, rows: NDArray[Any] | slice) -> Self:
        message = self.message and self.message.select(rows)
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, bursts=self.bursts[rows], labels=self.labels[rows], message=message, clusters=clusters)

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
    """Join stored parts, keeping at most `count` frames of a class. Recorded frames are mirrored into their margins.

    Parts come in order of class. Each is read in its turn and copied into place, so the frames are held only once.
    """
    counts, fields, constellations = np.zeros(len(classes), int), defaultdict(list), {}
    bursts = np.empty((0, length + 2 * margin), np.complex64)
    for part in parts:
        if not len(bursts):
            room = count * len(classes) if count and len(parts) > 1 else len(part["bursts"])
            bursts = np.empty((room, bursts.shape[1]), np.complex64)
        for label, name in enumerate(classes):
            rows = np.flatnonzero(part["modulation"] == name)[: count and count - counts[label]]
            for start in range(0, len(rows), BLOCK):
                block = part["bursts"][rows[start : start + BLOCK]]
                bursts[counts.sum() :][: len(block)] = _treated(block, bursts.shape[1], unit_power, scale)
                counts[label] += len(block)
            if len(rows) and "symbols" in part:
                constellations[name] = part["points"].copy()
            for field in part.keys() & {"symbols", "timings", "carriers", "clusters"}:
                fields[field].append(part[field][rows])
    carried = {field: np.concatenate(arrays) for field, arrays in fields.items()}
    clusters = carried.pop("clusters", None)
    message = Message(**carried, constellations=constellations) if carried else None
    return Frames(
        bursts[: counts.sum()], np.repeat(np.arange(len(classes)), counts), classes, margin, message, clusters
    )


def _treated(bursts: Samples, width: int, unit_power: bool, scale: Arrays | None) -> Samples:
    if unit_power:
        bursts /= np.sqrt(mean_power(bursts, axis=1))[:, None]
    if scale:
        bursts *= scale["test_scale"]
    lacking = (width - bursts.shape[1]) // 2
    return np.pad(bursts, ((0, 0), (lacking, lacking)), mode="reflect") if lacking else bursts


def match_power(frames: Frames, like: Frames) -> Arrays:
    return {"test_scale": np.sqrt(like.power / frames.power)}
