"""Three Rician paths that hold still for a burst, with RadioML 2016's settings."""

import numpy as np
import torch
from torch import Tensor

from amc_tasks.channels.fading import REACH, arrivals, rician_gains

K_FACTOR, DELAYS, GAINS = 4.0, (0.0, 0.9, 1.7), (1.0, 0.8, 0.3)


def radioml(bursts: Tensor, stream: np.random.Generator) -> Tensor:
    gains = rician_gains(stream, K_FACTOR, len(bursts), len(DELAYS)) * torch.tensor(
        np.array(GAINS) / np.linalg.norm(GAINS)
    )
    return (gains.to(bursts)[..., None] * arrivals(bursts, DELAYS, REACH)).sum(1)
