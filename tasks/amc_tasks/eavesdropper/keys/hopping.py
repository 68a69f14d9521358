"""A hopping key is a secret, from which each burst's filter is drawn. No classifier has a part in it."""

import numpy as np

from amc_sweep import Arrays
from amc_tasks.eavesdropper.crafting import Design


def craft(design: Design, hop_band: float) -> Arrays:
    return {"secret": np.array(design.stream.integers(2**62)), "band": np.array(hop_band, float)}
