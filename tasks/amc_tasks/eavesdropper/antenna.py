"""What leaves Alice's antenna, key and all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.core.frames import Frames
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.pilot_layout import SLOT
from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.metrics.emission import EXTRA, emission, emission_of_streams, joined


def measure(
    frames: Frames,
    scheme: Scheme | None,
    pilot_share: float | None,
    has_joins: bool,
    seed: int,
    key_over_signal_db: NDArray[Any],
) -> Arrays:
    """Without joins, a burst is a piece of a stream that goes on, and its edges are not sent."""
    link = Link(frames, None, seed, scheme=scheme, pilot_share=pilot_share)
    parts = link.parts(link.width if has_joins else frames.length + 2 * EXTRA)
    period = link.span + (2 * SLOT if pilot_share else 0)

    def cell(key_db: float) -> dict[str, Any]:
        classes = np.split(parts.weighed(0, key_db), np.cumsum(frames.counts)[:-1])
        measured = emission_of_streams([joined(own, period) for own in classes]) if has_joins else emission(classes)
        if frames.message is None:  # a recording was mirrored into its margins, which splatters
            measured["out_of_band_db"] = np.full(len(classes), np.nan)
        return measured

    return row_by_row(cell, key_over_signal_db)
