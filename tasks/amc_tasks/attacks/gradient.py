"""One projected gradient loop, of which FGSM, BIM and PGD are settings."""

import torch
from torch import Tensor

from amc_tasks.attacks.balls import BALLS
from amc_tasks.attacks.victims import Victims
from amc_tasks.gradients import loss_gradient, unit

_TRAVEL = 2.5  # by default, the steps together cover this many radii


def fgsm(victims: Victims, norm: str) -> Tensor:
    return ascend(victims, norm, steps=1, step=victims.radius)


def bim(victims: Victims, norm: str, steps: int, bim_alpha: float | None) -> Tensor:
    return ascend(victims, norm, steps, bim_alpha)


def pgd(victims: Victims, norm: str, steps: int, bim_alpha: float | None, restarts: int, momentum: float = 0) -> Tensor:
    """From random points on the ball's edge. Each frame keeps the restart that harms it most."""
    starts = (victims.radius * BALLS[norm].steepest(victims.noise(restart)) for restart in range(restarts))
    found = torch.stack([ascend(victims, norm, steps, bim_alpha, start, momentum) for start in starts])
    if restarts == 1:
        return found[0]
    worst = torch.stack([victims.harm(perturbations) for perturbations in found]).argmax(0)[:, 0]
    return found[worst, torch.arange(len(worst))]


def ascend(
    victims: Victims,
    norm: str,
    steps: int,
    step: Tensor | float | None,
    start: Tensor | None = None,
    momentum: float = 0,
) -> Tensor:
    ball = BALLS[norm]
    step = _TRAVEL * victims.radius / steps if step is None else step
    perturbation = torch.zeros_like(victims.frames) if start is None else start
    heading = torch.zeros_like(victims.frames)
    for _ in range(steps):
        gradient = loss_gradient(victims.model, victims.frames + perturbation, victims.labels)
        heading = momentum * heading + unit(gradient) if momentum else gradient
        perturbation = ball.project(perturbation + step * ball.steepest(heading), victims.radius)
    return perturbation
