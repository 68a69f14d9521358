"""What leaves Alice's antenna, key and all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.core.frames import Frames
from amc_tasks.core.units import amplitude_of
from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.metrics.emission import emission, observed


def measure(frames: Frames, scheme: Scheme | None, seed: int, key_over_signal_db: NDArray[Any]) -> Arrays:
    scheme, span = scheme or Scheme(), observed(frames)
    signal, overlay = scheme.apply(frames, seed)[:, span], scheme.overlay(frames, seed)

    def cell(key_db: float) -> dict[str, Any]:
        sent = signal if overlay is None else signal + np.float32(amplitude_of(key_db)) * overlay[:, span]
        return emission(sent, frames.counts)

    return row_by_row(cell, key_over_signal_db)
