"""Draws bursts of unit mean power, each with its own symbols, timing, carrier phase and offset."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, InputError
from amc_tasks.core.frames import Samples
from amc_tasks.core.randomness import BLOCK, outward, rng
from amc_tasks.core.units import phasor
from amc_tasks.signals.modulators import Linear, Modulator
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL, SPAN, TIMINGS

LARGEST_CARRIER_OFFSET = 0.001  # cycles a sample

Signal = Callable[[Modulator, np.random.Generator, int, int], Arrays]  # a block's `bursts`, and perhaps its message


def carrier(draws: NDArray[Any], length: int, margin: int) -> Samples:
    """Over whole bursts. `draws` (frames, 2) are each one's phase and offset, from −1 to 1."""
    cycles = draws[:, 1:] * LARGEST_CARRIER_OFFSET * np.arange(-margin, length + margin, dtype=np.float32)
    cycles += draws[:, :1] / 2
    return phasor(2 * np.pi * cycles)


def clean(modulator: Modulator, stream: np.random.Generator, length: int, margin: int) -> Arrays:
    """A block of noiseless bursts, with what they carry. The frames in their middle do not depend on `margin`."""
    timings = stream.integers(TIMINGS * modulator.period, size=BLOCK)
    carriers = stream.uniform(-1, 1, (2, BLOCK)).astype(np.float32).T
    # Symbols for the frame, and spare ones on each side: for the margin, and to finish any block.
    core, spare = math.ceil(length / SAMPLES_PER_SYMBOL), math.ceil(margin / SAMPLES_PER_SYMBOL) + modulator.period - 1
    uniform = outward(lambda *shape: stream.random(shape, np.float32), core + SPAN - 1, spare)
    symbols, origin = (uniform * modulator.order).astype(np.intp), spare * SAMPLES_PER_SYMBOL
    baseband = modulator.modulate(symbols, timings, origin)[:, origin - margin : origin + length + margin]
    return {
        "bursts": baseband * carrier(carriers, length, margin),
        "symbols": symbols[:, spare + SPAN // 2 :][:, : length // SAMPLES_PER_SYMBOL].astype(np.int32),
        "timings": timings,
        "carriers": carriers,
    }


def draw(
    signal: Signal,
    build: Callable[[], Modulator],
    modulation: str,
    split: str,
    first_block: int,
    blocks: int,
    length: int,
    margin: int,
    seed: int,
) -> Arrays:
    """One shard of a split. Where the shards are cut changes no frame."""
    modulator, numbers = build(), range(first_block, first_block + blocks)
    if not isinstance(modulator, Modulator):
        raise InputError(
            f"{modulation}'s function must return a modulator, such as Linear(points), not a {type(modulator).__name__}"
        )
    drawn = [signal(modulator, rng(seed, split, modulation, number), length, margin) for number in numbers]
    shard = {name: np.concatenate([block[name] for block in drawn]) for name in drawn[0]}
    points = modulator.points if isinstance(modulator, Linear) else np.empty(0, np.complex64)
    return shard | {"modulation": np.full(blocks * BLOCK, modulation), "points": points}
