"""One direction that stands for many gradients (Sadeghi and Larsson's universal perturbation)."""

from collections.abc import Callable

import torch
from torch import Tensor

from amc_tasks.gradients import unit


def principal_direction(rows: Tensor, loss: Callable[[Tensor], float]) -> Tensor:
    """The first right singular vector of the unit-norm rows, uncentred, with the sign that gives more loss.

    I and Q count as separate real columns. The result has unit norm.
    """
    real = torch.view_as_real(unit(rows)).flatten(1).double()
    # The singular vector, from whichever Gram matrix is the smaller.
    if len(real) >= real.shape[1]:
        vector = torch.linalg.eigh(real.T @ real).eigenvectors[:, -1]
    else:
        vector = torch.linalg.eigh(real @ real.T).eigenvectors[:, -1] @ real
    direction: Tensor = torch.view_as_complex((vector / vector.norm()).reshape(-1, 2).contiguous()).to(rows.dtype)
    return max(direction, -direction, key=loss)
