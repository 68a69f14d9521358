"""A budget, given as a norm or as a power ratio, as the norm for each frame."""

import numpy as np
from numpy.typing import NDArray

from amc_tasks.frames import Frames
from amc_tasks.units import mean_power, power_of


def radii(frames: Frames, budget: float | None, psr_db: float | None) -> NDArray[np.float32]:
    """A column of L2 norms."""
    if psr_db is None or np.isnan(psr_db):
        return np.full((len(frames), 1), budget, np.float32)
    energies = frames.length * mean_power(frames.samples, axis=1)
    return np.asarray(np.sqrt(power_of(psr_db) * energies), np.float32)[:, None]
