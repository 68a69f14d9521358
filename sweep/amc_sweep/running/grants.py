"""How many cores a cell gets, if it can use several."""

import math
import time
from collections.abc import Mapping, Sequence

from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.forecast import Forecast
from amc_sweep.workers.executor import Executor

_SLACK_CORES = 0.15  # a share that is hardly over a whole number of cores is not worth one more
_LONGEST_HOLD_S, _HOLD_SHARE = 3.0, 0.1


class Grants:
    """Cores are best used one to a cell. A cell gets more only if they would otherwise wait for it to end."""

    def __init__(self, forecast: Forecast, dependants: Mapping[Parcel, Sequence[Parcel]]) -> None:
        self._forecast, self._dependants = forecast, dependants
        self._held_since: dict[Parcel, float] = {}

    def cores(self, parcel: Parcel, executor: Executor, is_busy: bool) -> int | None:
        """None while it pays to let running batches end and free their cores."""
        if min(parcel.effort.pieces, most := executor.most_cores(parcel.stage)) <= 1:
            return 1
        wanted = _useful(min(most, self._wanted(parcel, executor.cores)), parcel.effort.pieces)
        offered = _useful(executor.cores_together(parcel.stage, wanted), parcel.effort.pieces)
        hold_s = min(_LONGEST_HOLD_S, _HOLD_SHARE * self._forecast.work_s([parcel]))
        held_s = time.monotonic() - self._held_since.setdefault(parcel, time.monotonic())
        if offered < wanted and is_busy and held_s < hold_s:
            return None
        del self._held_since[parcel]
        return offered

    def _wanted(self, parcel: Parcel, cores: int) -> int:
        """Its share of the cores is its share of all the work that does not wait for it."""
        own_s = self._forecast.work_s([parcel])
        if math.isnan(own_s):
            return 1
        waiting_s = (self._forecast.work_s([later]) for later in self._descendants(parcel))
        independent_s = self._forecast.known_work_s() - sum(seconds for seconds in waiting_s if not math.isnan(seconds))
        share = own_s / max(independent_s, own_s)
        return max(1, math.ceil(cores * share - _SLACK_CORES))

    def _descendants(self, parcel: Parcel) -> set[Parcel]:
        found: set[Parcel] = set()
        newest = {parcel}
        while newest := {later for source in newest for later in self._dependants.get(source, ())} - found:
            found |= newest
        return found


def _useful(cores: int, pieces: int) -> int:
    """The fewest cores that get through the pieces in as few rounds.

    >>> _useful(3, pieces=4), _useful(9, pieces=4)
    (2, 4)
    """
    return math.ceil(pieces / math.ceil(pieces / cores))
