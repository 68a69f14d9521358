"""Carlini and Wagner's L2 attack. Samples have no box to keep to, so there is no change of variables."""

import math

import torch
from torch import Tensor

from amc_tasks.attacks.victims import SURELY_FOOLED, Victims
from amc_tasks.gradients import error_margin, norms
from amc_tasks.learning.adam import Adam

_FIRST_WEIGHT = 0.01
_STEP = 0.03  # of a sample's RMS amplitude


def carlini_wagner(victims: Victims, steps: int, bisections: int) -> Tensor:
    """Minimise ‖δ‖² + c·max(0, the true class's lead), searching for each frame's c. δ is relative to the frame."""
    size = norms(victims.frames).float()
    weight = torch.full_like(size, _FIRST_WEIGHT)
    low, high = torch.zeros_like(size), torch.full_like(size, torch.inf)
    best, least_energy = torch.zeros_like(victims.frames), torch.full_like(size, torch.inf)
    for _ in range(bisections):
        free = torch.zeros_like(torch.view_as_real(victims.frames), requires_grad=True)
        optimiser, succeeded = Adam(free), torch.zeros_like(size, dtype=torch.bool)
        for step in range(steps):
            perturbation, energy = size * torch.view_as_complex(free), free.square().sum((1, 2))[:, None]
            margin = error_margin(victims.model(victims.frames + perturbation), victims.labels)[:, None]
            fooled = margin > SURELY_FOOLED
            better = fooled & (energy < least_energy)
            best = torch.where(better | least_energy.isinf(), perturbation.detach(), best)
            least_energy, succeeded = torch.where(better, energy.detach(), least_energy), succeeded | fooled
            loss = energy + weight * (2 * SURELY_FOOLED - margin).relu()
            [gradient] = torch.autograd.grad(loss.sum(), free)
            optimiser.step(gradient, _STEP * (1 - step / steps) / math.sqrt(victims.frames.shape[1]))
        low, high = torch.where(succeeded, low, weight), torch.where(succeeded, weight, high)
        weight = torch.where(high.isinf(), 10 * weight, torch.where(low == 0, weight / 10, (low * high).sqrt()))
    return best
