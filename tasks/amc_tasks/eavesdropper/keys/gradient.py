"""Additive keys from the frames' loss gradients, or from their signs."""

import math
from collections.abc import Callable

from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.attacks.principal import principal_direction
from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.gradients import signs


def fgm(design: Design) -> Arrays:
    return _key(design, lambda gradients: gradients)


def fgsm(design: Design) -> Arrays:
    return _key(design, signs)


def _key(design: Design, rows_of: Callable[[Tensor], Tensor]) -> Arrays:
    sent, noise = design.classifier.tensor(design.frames.samples), design.noise(len(design.frames))

    def loss_at_the_signals_power(direction: Tensor) -> float:
        return design.loss(design.received(sent + math.sqrt(design.frames.length) * direction, noise))

    rows = rows_of(design.gradients(design.received(sent, noise)))
    return {"waveform": principal_direction(rows, loss_at_the_signals_power).cpu().numpy()}
