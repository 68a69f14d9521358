"""A budget, given as a norm or as a power ratio, as the norm for each frame."""

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames
from amc_tasks.core.units import mean_power, power_of

__all__ = ["radii"]


def radii(frames: Frames, budget: float | None, psr_db: float | None) -> NDArray[np.float32]:
    """Each frame's budget as an L2 norm, (N, 1): `budget` itself, or else √(10^(psr_db / 10)·Σ|x|²)."""
    if psr_db is None or np.isnan(psr_db):
        return np.full((len(frames), 1), budget, np.float32)
    energies = frames.length * mean_power(frames.samples, axis=1)
    return np.asarray(np.sqrt(power_of(psr_db) * energies), np.float32)[:, None]
