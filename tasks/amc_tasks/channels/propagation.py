"""Sends frames through a channel, so that each meets the same fading and noise in any set and in any cell."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from amc_sweep import InputError
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK, complex_normal, outward, rng
from amc_tasks.core.units import mean_power, phasor, to_db

__all__ = ["Propagation"]

_BLOCKS_FOR_GAIN = 8

ChannelFunction = Callable[[Tensor, np.random.Generator], Tensor]


@dataclass(frozen=True)
class Propagation:
    """The way to one receiver: r = fade(x) + noise. Receivers of one seed get the same noise, and their own fading.

    `channel` is a channel's bound function, or None for no fading.
    """

    frames: Frames
    channel: ChannelFunction | None
    seed: int
    receiver: str = "the receiver"

    def fade(self, bursts: Samples) -> Samples:
        """`bursts` has a row for each frame. Every call applies the same fading."""
        if self.channel is None:
            return bursts
        purpose = f"fading to {self.receiver}"
        return np.concatenate(
            [
                fade_block(self.channel, bursts[rows], rng(self.seed, purpose, name, number))
                for name, number, rows in self.frames.blocks()
            ]
        )

    def noise(self, margin: int) -> Samples:
        """Of variance 1, for each frame and `margin` samples around it. The frame's own does not depend on that."""
        length = self.frames.length
        return self.frames.random(
            self.seed, "noise", lambda stream: outward(partial(complex_normal, stream), length, margin)
        )


def fade_block(channel: ChannelFunction, bursts: Samples, stream: np.random.Generator) -> Samples:
    """The channel always sees a whole block, so that a burst's draws do not depend on how many others there are."""
    torch.set_num_threads(1)
    block = torch.zeros(BLOCK, bursts.shape[1], dtype=torch.complex64)
    block.numpy()[: len(bursts)] = bursts
    faded = channel(block, stream)
    if not isinstance(faded, Tensor):
        raise InputError(f"a channel must return a PyTorch tensor, not a {type(faded).__name__}")
    if faded.shape != block.shape:
        raise InputError(f"a channel must keep the shape {tuple(block.shape)} of its bursts, not {tuple(faded.shape)}")
    return faded.detach().to(torch.complex64).resolve_conj().numpy()[: len(bursts)]


def mean_gain_db(channel: ChannelFunction) -> float:
    """Its mean power gain for tones within the signals' band."""
    tones = phasor(2 * np.pi * np.outer(np.linspace(-0.06, 0.06, BLOCK), np.arange(2 * BLOCK)))
    middles = [fade_block(channel, tones, rng(0, "gain", block))[:, BLOCK] for block in range(_BLOCKS_FOR_GAIN)]
    return float(to_db(mean_power(middles)))


def is_linear(channel: ChannelFunction) -> bool:
    """Whether it treats a weighted sum of two bursts as it treats each."""
    first, second = complex_normal(rng(0, "linearity"), 2, BLOCK, BLOCK)
    weak, strong = np.complex64(0.1), np.complex64(30j)
    whole, *parts = (fade_block(channel, x, rng(0, "fading")) for x in (weak * first + strong * second, first, second))
    return bool(np.linalg.norm(whole - weak * parts[0] - strong * parts[1]) <= 1e-4 * np.linalg.norm(whole))
