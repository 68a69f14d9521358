"""Flat fading: y = h·x, with one gain for each burst."""

import numpy as np
from torch import Tensor

from amc_tasks.channels.fading import rician_gains


def rician(bursts: Tensor, stream: np.random.Generator, rician_k: float) -> Tensor:
    return bursts * rician_gains(stream, rician_k, len(bursts), 1).to(bursts)


def rayleigh(bursts: Tensor, stream: np.random.Generator) -> Tensor:
    return rician(bursts, stream, rician_k=0)
