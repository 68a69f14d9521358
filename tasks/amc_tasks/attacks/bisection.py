"""The smallest perturbation that fools each frame, by bisection on the power given to BIM."""

from dataclasses import replace

import torch
from torch import Tensor

from amc_tasks.attacks.gradient import bim
from amc_tasks.attacks.victims import SURELY_FOOLED, Victims
from amc_tasks.core.units import amplitude_of
from amc_tasks.gradients import norms

_LOWEST_PSR_DB, _HIGHEST_PSR_DB = -60.0, 4.0


def bisection(victims: Victims, norm: str, steps: int, bisections: int) -> Tensor:
    size = norms(victims.frames).float()
    low_db, high_db = torch.full_like(size, _LOWEST_PSR_DB), torch.full_like(size, _HIGHEST_PSR_DB)
    best, found = torch.zeros_like(victims.frames), torch.zeros_like(size, dtype=torch.bool)
    for _ in range(bisections):
        middle_db = (low_db + high_db) / 2
        attempt = bim(replace(victims, radius=size * amplitude_of(middle_db)), norm, steps, bim_alpha=None)
        fooled = victims.harm(attempt) > SURELY_FOOLED
        best, found = torch.where(fooled | ~found, attempt, best), found | fooled
        low_db, high_db = torch.where(fooled, low_db, middle_db), torch.where(fooled, middle_db, high_db)
    return best
