"""Random streams, named by what they are for. None depends on a worker, an order or a cache key."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 128  # frames that share a stream; a longer set of frames starts with the blocks of a shorter one


def rng(seed: int, purpose: str, *labels: str | int) -> np.random.Generator:
    name = json.dumps([seed, purpose, *labels])
    return np.random.Generator(np.random.SFC64(int.from_bytes(hashlib.sha256(name.encode()).digest())))


def complex_normal(stream: np.random.Generator, *shape: int) -> NDArray[np.complex64]:
    """Variance 1: a half in each of I and Q."""
    pairs = stream.standard_normal((*shape, 2), np.float32) * np.float32(np.sqrt(0.5))
    return pairs.view(np.complex64)[..., 0]


def outward(draw: Callable[[int, int], NDArray[Any]], core: int, margin: int) -> NDArray[Any]:
    """Draw (BLOCK, margin + core + margin) values from the middle outward, so that margins change no core.

    >>> outward(lambda *shape: np.indices(shape)[0], core=2, margin=2)[0]
    array([4, 2, 0, 1, 3, 5])
    """
    rows = draw(core + 2 * margin, BLOCK)
    return np.concatenate([rows[core::2][::-1], rows[:core], rows[core + 1 :: 2]]).T
