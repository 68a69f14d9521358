"""One perturbation for every frame, crafted on training frames as the `fgm` key is."""

import torch
from torch import Tensor
from torch.nn import functional

from amc_tasks.attacks.principal import principal_direction
from amc_tasks.attacks.victims import Victims
from amc_tasks.gradients import loss_gradient

_BATCH = 64


def universal(victims: Victims) -> Tensor:
    batches = list(
        zip(*(whole.split(_BATCH) for whole in (victims.frames, victims.labels, victims.radius)), strict=True)
    )

    def loss(direction: Tensor) -> float:
        with torch.no_grad():
            logits = torch.cat([victims.model(frames + radius * direction) for frames, _, radius in batches])
        return float(functional.cross_entropy(logits, victims.labels))

    gradients = torch.cat([loss_gradient(victims.model, frames, labels) for frames, labels, _ in batches])
    return victims.radius * principal_direction(gradients, loss)
