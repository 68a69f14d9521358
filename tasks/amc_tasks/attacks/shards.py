"""Cuts a long attack's frames into shards, each a cell of its own, so that it spreads over a cluster."""

from collections.abc import Sequence

import numpy as np

from amc_sweep import Arrays

_WORK_IN_A_SHARD = 2**20  # samples times gradients: a second or two of the paper's CNN
_FEWEST_SAMPLES, _MOST_SHARDS = 2**13, 256


def shard_count(samples: int, gradients: int) -> int:
    """A power of two that follows the attack and the frames, and never the machine.

    >>> [shard_count(3600 * 128, gradients) for gradients in (1, 10, 250)]
    [1, 4, 32]
    """
    most = min(samples * gradients // _WORK_IN_A_SHARD, samples // _FEWEST_SAMPLES, _MOST_SHARDS)
    return 1 << max(0, most.bit_length() - 1)


def rows_of(shard: tuple[int, int], frames: int) -> slice:
    """The frames of shard `number` of `count`."""
    number, count = shard
    return slice(frames * number // count, frames * (number + 1) // count)


def join(shards: Sequence[Arrays]) -> Arrays:
    read = list(shards)
    return {name: np.concatenate([shard[name] for shard in read]) for name in read[0]}
