"""How far the batches that are under way have come."""

import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from amc_sweep.caching.cache import Cache
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Artifact, Parcel
from amc_sweep.planning.forecast import Forecast
from amc_sweep.workers.worker import Batch

_MOST_CHECKPOINTS_READ = 16  # at one look; they take turns
_NEARLY_DONE = 0.99


@dataclass
class _Sighting:
    fraction_done: float
    since: float  # when that fraction was first seen
    read_at: float = 0.0


class UnderWay:
    def __init__(self, cache: Cache, forecast: Forecast) -> None:
        self._cache, self._forecast = cache, forecast
        self._seen: dict[Batch, _Sighting] = {}

    def look(self, running: Collection[Batch]) -> None:
        self._seen = {batch: self._seen.get(batch) or _Sighting(0.0, time.monotonic()) for batch in running}
        artifacts = [batch for batch in running if isinstance(batch.parcel, Artifact)]
        for batch in sorted(artifacts, key=lambda batch: self._seen[batch].read_at)[:_MOST_CHECKPOINTS_READ]:
            self._seen[batch].read_at = time.monotonic()
            with suppress(SweepError):  # on S3 a read fails if its worker replaces the file meanwhile
                self._read_checkpoint(batch)

    def partly_done(self, stage: str) -> float:
        """In cells."""
        own = (seen for batch, seen in self._seen.items() if batch.parcel.stage.name == stage)
        return sum(min(seen.fraction_done, _NEARLY_DONE) for seen in own)

    def spent_s(self) -> dict[Parcel, float]:
        """Core-seconds for each parcel: what its checkpoint accounts for, and the time since."""
        spent: dict[Parcel, float] = defaultdict(float)
        for batch, seen in self._seen.items():
            saved_s = seen.fraction_done and seen.fraction_done * self._forecast.work_s([batch.parcel])
            spent[batch.parcel] += saved_s + batch.cores * (time.monotonic() - seen.since)
        return dict(spent)

    def _read_checkpoint(self, batch: Batch) -> None:
        header, seen = self._cache.header(self._cache.name(batch.parcel, ".checkpoint")), self._seen[batch]
        if header and header.notes["fraction_done"] != seen.fraction_done:
            seen.fraction_done, seen.since = header.notes["fraction_done"], time.monotonic()
            if whole_s := header.notes.get("whole_s"):
                self._forecast.preview(batch.parcel, batch.cores * whole_s)
