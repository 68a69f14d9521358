"""The `burst` Eve's network: `compact`'s layers on her samples, beside dense ones on her measures of the spectrum.

It takes no plain frames, and so is not in the catalogue.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models import compact
from amc_tasks.models.layers import Logits

MEASURES = 70  # the columns of its input that come before the samples
_MAPS, _UNITS = 48, 96  # the first is `compact`'s


class BurstNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        *trunk, _dense, _logits = compact.build(0, classes, dropout=0).children()
        self.in_time = nn.Sequential(*trunk)
        self.in_frequency = nn.Sequential(nn.Linear(2 * MEASURES, _UNITS), nn.GELU())
        # Rectified units die where there is little to learn, and a dead Eve would make any key look perfect.
        self.joint = nn.Sequential(nn.Linear(_MAPS + _UNITS, _UNITS), nn.Tanh())
        self.logits = Logits(_UNITS + 2 * MEASURES, classes)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1] <= MEASURES:  # only when its size is probed, with one short frame
            x = functional.pad(x, (0, 0, 0, MEASURES))
        measures = x[:, :MEASURES].flatten(1)
        joint = self.joint(torch.cat([self.in_time(x[:, MEASURES:]), self.in_frequency(measures)], dim=1))
        logits: Tensor = self.logits(torch.cat([joint.float(), measures], dim=1))
        return logits


def build(length: int, classes: int) -> nn.Module:
    return BurstNetwork(classes)
