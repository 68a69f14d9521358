"""Eve classifies what reaches her, key and all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.classifier import Classifier
from amc_tasks.eavesdropper.link import Link
from amc_tasks.frames import Samples
from amc_tasks.scores import Rows, score
from amc_tasks.units import amplitude_of


class Hearing:
    """The parts of the frames at Eve's antenna."""

    def __init__(self, link: Link) -> None:
        self.frames, overlay = link.frames, link.overlay()
        self._signal, self._noise = (part[:, self.frames.window].copy() for part in (link.signal(), link.noise()))
        self._overlay = None if overlay is None else overlay[:, self.frames.window].copy()

    def received(self, signal_db: float, key_db: float, rows: Rows = slice(None)) -> Samples:
        received: Samples = np.float32(amplitude_of(signal_db)) * self._signal[rows] + self._noise[rows]
        if self._overlay is not None:
            received += np.float32(amplitude_of(key_db)) * self._overlay[rows]
        return received


def listen(
    classifier: Classifier, hearing: Hearing, half_width: float | None, signal_db: NDArray[Any], key_db: NDArray[Any]
) -> Arrays:
    """Powers are as received, over the noise."""

    def cell(signal_db: float, key_db: float) -> dict[str, Any]:
        return score(
            lambda rows: classifier.decide(hearing.received(signal_db, key_db, rows)), hearing.frames, half_width
        )

    return row_by_row(cell, signal_db, key_db)
