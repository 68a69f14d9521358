"""The control for the trained filters: `rtgaf`'s constraint, with no training."""

import numpy as np

from amc_sweep import Arrays
from amc_tasks.eavesdropper.crafting import Design


def craft(design: Design, taps: int, beta: float) -> Arrays:
    """Its zeros are uniform over the disc of radius `beta`."""
    area, turn = design.stream.random((2, taps - 1))
    return {"taps": np.poly(beta * np.sqrt(area) * np.exp(2j * np.pi * turn))}
