"""What Bob has wrong when he undoes a key."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames
from amc_tasks.core.randomness import BLOCK


class Slips(NamedTuple):
    """The defaults are no error at all."""

    ratio: float = 1.0  # of the gain that he assumes to the true one
    ratio_std: float = 0.0  # its spread from burst to burst
    phase_error_deg: float = 0.0
    sync_error: float = 0.0

    @classmethod
    def of_rows(cls, columns: Mapping[str, NDArray[Any]]) -> list[Self]:
        """From a table's columns, which are NaN where an error does not apply."""
        filled = (np.nan_to_num(columns[name], nan=usual) for name, usual in cls._field_defaults.items())
        return [cls(*row) for row in zip(*filled, strict=True)]

    def gain(self, errors: Any) -> Any:
        """By how much he multiplies an overlay that he subtracts, for `gain_errors`, or 0 for the mean."""
        return (self.ratio + self.ratio_std * errors) * np.exp(1j * np.radians(self.phase_error_deg))


def gain_errors(frames: Frames, seed: int) -> NDArray[np.float64]:
    """A standard normal number for each burst, (N, 1)."""
    return frames.random(seed, "gain error", lambda stream: stream.standard_normal((BLOCK, 1)))
