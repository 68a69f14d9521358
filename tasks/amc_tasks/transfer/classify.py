"""A target classifies the test frames, under a perturbation that was made once for all targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.frames import Frames
from amc_tasks.learning.classifier import Decider
from amc_tasks.scores import score
from amc_tasks.transfer.budget import radii
from amc_tasks.units import mean_power, to_db


def classify(
    classifier: Decider,
    frames: Frames,
    perturbation: Arrays | None,
    half_width: float | None,
    budget: NDArray[Any],
    psr_db: NDArray[Any],
) -> Arrays:
    def cell(budget: float, psr_db: float) -> dict[str, Any]:
        received, achieved_psr_db = frames.samples, -np.inf
        if perturbation:
            norms = np.minimum(radii(frames, budget, psr_db), perturbation.get("enough", np.inf))
            added = norms * perturbation["direction"]
            received, achieved_psr_db = received + added, to_db(mean_power(added) / mean_power(received))
        return score(lambda rows: classifier.decide(received[rows]), frames, half_width) | {"psr_db": achieved_psr_db}

    return row_by_row(cell, budget, psr_db)
