"""The control: white Gaussian noise with the power of an attack."""

from torch import Tensor

from amc_tasks.attacks.victims import Victims
from amc_tasks.gradients import unit


def noise(victims: Victims) -> Tensor:
    return victims.radius * unit(victims.noise(0))
