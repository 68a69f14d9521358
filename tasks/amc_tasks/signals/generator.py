"""Draws bursts of unit mean power, each with its own symbols, timing, carrier phase and offset."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays
from amc_tasks.frames import Samples
from amc_tasks.randomness import BLOCK, outward, rng
from amc_tasks.signals.modulations import MODULATIONS, phasor
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL, SPAN, TIMINGS

LARGEST_CARRIER_OFFSET = 0.001  # cycles a sample

Source = Callable[[str, np.random.Generator, int, int], Samples]


@dataclass(frozen=True)
class Message:
    """All that is random about a block of bursts. A demodulator checks its bits against this."""

    symbols: NDArray[Any]
    timings: NDArray[Any]
    carrier: Samples  # over the whole burst
    surplus: int  # samples that the symbols make before the burst starts


def draw_message(modulation: str, stream: np.random.Generator, length: int, margin: int) -> Message:
    timings = stream.integers(TIMINGS, size=BLOCK)
    phase, offset = stream.uniform(-1, 1, (2, BLOCK, 1)).astype(np.float32)
    core, spare = (math.ceil(samples / SAMPLES_PER_SYMBOL) for samples in (length, margin))
    uniform = outward(lambda *shape: stream.random(shape, np.float32), core + SPAN - 1, spare)
    cycles = phase / 2 + offset * LARGEST_CARRIER_OFFSET * np.arange(-margin, length + margin, dtype=np.float32)
    symbols = (uniform * MODULATIONS[modulation].order).astype(np.intp)
    return Message(symbols, timings, phasor(2 * np.pi * cycles), spare * SAMPLES_PER_SYMBOL - margin)


def clean(modulation: str, stream: np.random.Generator, length: int, margin: int) -> Samples:
    """A block of noiseless bursts. The frames in their middle do not depend on `margin`."""
    message = draw_message(modulation, stream, length, margin)
    baseband = MODULATIONS[modulation].modulate(message.symbols, message.timings, message.surplus + margin)
    return baseband[:, message.surplus : message.surplus + length + 2 * margin] * message.carrier


def draw(
    source: Source, modulation: str, split: str, first_block: int, blocks: int, length: int, margin: int, seed: int
) -> Arrays:
    """One shard of a split. Where the shards are cut changes no frame."""
    numbers = range(first_block, first_block + blocks)
    bursts = np.concatenate([source(modulation, rng(seed, split, modulation, n), length, margin) for n in numbers])
    return {"bursts": bursts, "modulation": np.full(len(bursts), modulation)}
