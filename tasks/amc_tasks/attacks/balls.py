"""The two shapes of budget. A radius is an L2 norm in both, so equal budgets mean equal power."""

import math
from typing import Protocol

import torch
from torch import Tensor

from amc_tasks.gradients import norms, signs, unit


class Ball(Protocol):
    def steepest(self, gradient: Tensor) -> Tensor:
        """The best step of L2 norm 1."""

    def project(self, perturbation: Tensor, radius: Tensor) -> Tensor: ...


class L2:
    def steepest(self, gradient: Tensor) -> Tensor:
        return unit(gradient)

    def project(self, perturbation: Tensor, radius: Tensor) -> Tensor:
        return perturbation * (radius / norms(perturbation).clamp_min(1e-300)).clamp_max(1).float()


class Linf:
    """The cube whose corners lie at the radius."""

    def steepest(self, gradient: Tensor) -> Tensor:
        return signs(gradient) / math.sqrt(2 * gradient.shape[1])

    def project(self, perturbation: Tensor, radius: Tensor) -> Tensor:
        side = radius[..., None] / math.sqrt(2 * perturbation.shape[1])
        return torch.view_as_complex(torch.view_as_real(perturbation).clamp(-side, side))


BALLS: dict[str, Ball] = {"l2": L2(), "linf": Linf()}
