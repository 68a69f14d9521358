"""What the fading channels are made of: random gains, and copies of a burst at fractional delays."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from amc_tasks.core.randomness import complex_normal
from amc_tasks.core.units import phasor

REACH = 8  # samples on each side that a path at a fractional delay draws on


def rician_gains(stream: np.random.Generator, k_factor: float, *shape: int) -> Tensor:
    """Of unit mean power, with K times more of it in a steady path of random phase. K = 0 is Rayleigh."""
    steady, scattered = phasor(stream.uniform(0, 2 * np.pi, shape)), complex_normal(stream, *shape)
    return torch.tensor((np.sqrt(k_factor) * steady + scattered) / np.sqrt(k_factor + 1), dtype=torch.complex64)


def arrivals(bursts: Tensor, delays: Sequence[float], latest: int) -> Tensor:
    """x[n − delay] as (bursts, paths, n), through a Lanczos window that reads back at most `latest` samples."""
    lags = np.arange(latest, -REACH - 1, -1) - np.array(delays)[:, None]
    taps = torch.tensor(np.sinc(lags) * np.sinc(lags / REACH) * (np.abs(lags) < REACH)).to(bursts.real)
    parts = (functional.pad(part[:, None], (latest, REACH)) for part in (bursts.real, bursts.imag))
    return torch.complex(*(functional.conv1d(part, taps[:, None]) for part in parts))
