"""Keys that are a secret, from which each burst's map is drawn. No classifier has a part in them."""

import numpy as np

from amc_sweep import Arrays
from amc_tasks.eavesdropper.crafting import Design


def hopping(design: Design, hop_band: float) -> Arrays:
    return _secret(design, hop_band)


def mixing(design: Design, mix_band: float) -> Arrays:
    return _secret(design, mix_band)


def _secret(design: Design, band: float) -> Arrays:
    return {"secret": np.array(design.stream.integers(2**62)), "band": np.array(band, float)}
