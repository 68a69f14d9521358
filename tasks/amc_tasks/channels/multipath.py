"""Rayleigh paths with a delay profile and Jakes's Doppler spectrum."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from amc_tasks.channels.fading import REACH, arrivals
from amc_tasks.core.randomness import complex_normal
from amc_tasks.core.units import phasor, power_of

_DIRECTIONS = 32  # from which a path's waves arrive. The correlation is J0's over 8 cycles of the Doppler shift


def multipath(
    bursts: Tensor,
    stream: np.random.Generator,
    path_delays: Sequence[float],
    path_gains_db: Sequence[float],
    doppler: float,
) -> Tensor:
    """y[n] = Σ_p h_p[n]·x[n − d_p], where E h_p[n]·conj(h_p[n + k]) = P_p·J0(2π·doppler·k) and Σ P_p = 1."""
    powers = power_of(np.array(path_gains_db, float))
    waves = complex_normal(stream, len(bursts), len(powers), _DIRECTIONS)
    waves *= np.sqrt(powers / powers.sum() / _DIRECTIONS)[:, None]
    shifts = doppler * np.cos(np.pi * (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS)
    times = np.arange(bursts.shape[1]) - bursts.shape[1] / 2  # from the middle, so that margins change no frame
    gains = torch.tensor(waves).to(bursts) @ torch.tensor(phasor(2 * np.pi * shifts[:, None] * times)).to(bursts)
    return (gains * arrivals(bursts, path_delays, math.ceil(max(path_delays)) + REACH)).sum(1)
