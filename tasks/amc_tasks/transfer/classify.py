"""A target classifies the test frames, under a perturbation that was made once for all targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.attacks.budget import radii
from amc_tasks.core.frames import Frames
from amc_tasks.core.units import mean_power, to_db
from amc_tasks.metrics.judging import Judge


def classify(
    judge: Judge,
    frames: Frames,
    perturbation: Arrays | None,
    budget: NDArray[Any],
    psr_db: NDArray[Any],
) -> Arrays:
    def cell(budget: float, psr_db: float) -> dict[str, Any]:
        received, achieved_psr_db = frames.samples, -np.inf
        if perturbation:
            norms = np.minimum(radii(frames, budget, psr_db), perturbation.get("enough", np.inf))
            added = norms * perturbation["direction"]
            received, achieved_psr_db = received + added, to_db(mean_power(added) / mean_power(received))
        return judge(lambda rows: received[rows], frames) | {"psr_db": achieved_psr_db}

    return row_by_row(cell, budget, psr_db)
