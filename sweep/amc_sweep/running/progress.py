"""How far the batches that are under way have come."""

import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from amc_sweep.cache import Cache
from amc_sweep.errors import SweepError
from amc_sweep.nodes import Artifact, Job
from amc_sweep.planning.forecast import Forecast
from amc_sweep.worker import Batch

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
        artifacts = [batch for batch in running if isinstance(batch.job, Artifact)]
        for batch in sorted(artifacts, key=lambda batch: self._seen[batch].read_at)[:_MOST_CHECKPOINTS_READ]:
            self._seen[batch].read_at = time.monotonic()
            with suppress(SweepError):  # on S3 a read fails if its worker replaces the file meanwhile
                self._read_checkpoint(batch)

    def partly_done(self, stage: str) -> float:
        """In cells."""
        own = (seen for batch, seen in self._seen.items() if batch.job.stage.name == stage)
        return sum(min(seen.fraction_done, _NEARLY_DONE) for seen in own)

    def spent_s(self) -> dict[Job, float]:
        """Core-seconds for each job: what its checkpoint accounts for, and the time since."""
        spent: dict[Job, float] = defaultdict(float)
        for batch, seen in self._seen.items():
            saved_s = seen.fraction_done and seen.fraction_done * self._forecast.work_s([batch.job])
            spent[batch.job] += saved_s + batch.cores * (time.monotonic() - seen.since)
        return dict(spent)

    def _read_checkpoint(self, batch: Batch) -> None:
        header, seen = self._cache.header(self._cache.name(batch.job, ".checkpoint")), self._seen[batch]
        if header and header.notes["fraction_done"] != seen.fraction_done:
            seen.fraction_done, seen.since = header.notes["fraction_done"], time.monotonic()
            if whole_s := header.notes.get("whole_s"):
                self._forecast.preview(batch.job, batch.cores * whole_s)
