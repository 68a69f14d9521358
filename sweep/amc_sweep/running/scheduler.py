"""Feeds an executor, retries what was lost, and commits what comes back."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from amc_sweep.core.nodes import Artifact, Group, Parcel, Stage, digest_of
from amc_sweep.planning.about import about
from amc_sweep.planning.forecast import Forecast
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.ledger import FAILED, PENDING
from amc_sweep.planning.needs import WORKER_BYTES
from amc_sweep.planning.order import coarse_first, ranks
from amc_sweep.planning.values import Cells
from amc_sweep.running.grants import Grants
from amc_sweep.running.queue import MOST_BYTES, Portion, Queue
from amc_sweep.workers.executor import Executor
from amc_sweep.workers.worker import Batch, Outcome

COMMIT_SECONDS = 1.0
MOST_ATTEMPTS = 4
_CRASHED_CELLS_BEFORE_GIVING_UP = 3  # in a group that has never finished one


@dataclass(frozen=True)
class Failure:
    parcel: Parcel
    cells: Cells
    cause: str


class Scheduler:
    """Runs parcels until they are done, or until `stale` says that the cache must be surveyed again."""

    def __init__(
        self,
        inventory: Inventory,
        parcels: Sequence[Parcel],
        probe: str | None,
        fail_fast: bool,
        memory_bytes: float = math.inf,
    ) -> None:
        self._memory_bytes = memory_bytes  # that all running batches share
        self.inventory, self._probe, self._fail_fast = inventory, probe, fail_fast
        self.failures: list[Failure] = []
        self.stale: set[str] = set()
        self.running: dict[Batch, Portion] = {}
        self.forecast = Forecast(inventory, parcels)
        self.cores = 1  # of the executor, when last seen
        self._unmet = {parcel: sum(map(inventory.is_pending, parcel.inputs)) for parcel in parcels}
        self._dependants: dict[Parcel, list[Parcel]] = defaultdict(list)
        for parcel in parcels:
            for source in parcel.inputs:
                self._dependants[source].append(parcel)
        self._grants, self._ranks = Grants(self.forecast, self._dependants), ranks(parcels and inventory.plan.parcels)
        self._queues: dict[Stage, Queue] = {
            parcel.stage: Queue(self._ranks, self.forecast.kind_of, inventory.ledger(parcel).row_bytes)
            for parcel in parcels
        }
        self._uncommitted: dict[tuple[Group, str], list[tuple[Cells, dict[str, Any], dict[str, Any]]]] = {}
        self._next_commit, self._uncommitted_bytes = 0.0, 0
        self._next_refresh: dict[Parcel, float] = {}
        self._crashed_cells: Counter[Parcel] = Counter()
        for parcel in parcels:
            self._release_if_ready(parcel)

    def run(self, executor: Executor, on_progress: Callable[[], None]) -> None:
        try:
            while not (self._fail_fast and self.failures):
                self.cores = executor.cores
                if not self.stale:
                    self._dispatch(executor)
                if not self.running and (self.stale or not any(self._queues.values())):
                    break
                on_progress()
                for batch, outcome in executor.collect(COMMIT_SECONDS / 4, on_progress):
                    self._settle(self.running.pop(batch), outcome, batch.cores)
                if time.monotonic() >= self._next_commit or self._uncommitted_bytes > MOST_BYTES:
                    self._commit()
        finally:
            self._commit()

    def _release_if_ready(self, parcel: Parcel) -> None:
        if not self._unmet[parcel]:
            cells = self.inventory.ledger(parcel).pending(parcel)
            self._queues[parcel.stage].put(Portion(parcel, cells[coarse_first(len(cells))]))

    def _dispatch(self, executor: Executor) -> None:
        """Start the most urgent work for which there is room, until there is none."""
        open_queues = dict(self._queues)
        while waiting := [queue for queue in open_queues.values() if queue]:
            queue = min(waiting, key=lambda queue: self._ranks[queue.next_parcel])
            parcel = queue.next_parcel
            if not (slots := executor.slots(parcel.stage, queue.batches)):
                del open_queues[parcel.stage]
                continue
            if self.running and not self._fits(parcel):
                return
            if (cores := self._grants.cores(parcel, executor, is_busy=bool(self.running))) is None:
                return
            portion = self._still_pending(queue.take(slots))
            if len(portion.cells):
                queue.running += 1
                self._start(portion, cores, executor)

    def _fits(self, parcel: Parcel) -> bool:
        parcels = [parcel, *(batch.parcel for batch in self.running)] if self._memory_bytes < math.inf else []
        return sum(WORKER_BYTES + own.effort.memory_bytes for own in parcels) <= self._memory_bytes

    def _start(self, portion: Portion, cores: int, executor: Executor) -> None:
        parcel, inventory = portion.parcel, self.inventory
        if isinstance(parcel, Artifact):
            self._commit()  # it may hold this thread for minutes
        columns = {name: column[portion.cells] for name, column in inventory.ledger(parcel).columns.items()}
        lineage = inventory.lineage(parcel)
        described = about(inventory.plan, parcel) if parcel.stage.is_kept else None
        batch = Batch(
            parcel, columns, len(portion.cells), lineage, inventory.cache.location, self._probe, cores, described
        )
        self.running[batch] = portion
        executor.submit(batch)

    def _still_pending(self, portion: Portion) -> Portion:
        """Leave out cells that another submit has finished, spending at most 2% of the time on looking."""
        started = time.monotonic()
        if isinstance(portion.parcel, Group) and started >= self._next_refresh.get(portion.parcel, 0.0):
            self.inventory.refresh(portion.parcel)
            self._next_refresh[portion.parcel] = started + min(50 * (time.monotonic() - started), 5.0)
        pending = self.inventory.ledger(portion.parcel).status[portion.cells] == PENDING
        self.forecast.strike(portion.parcel, int(np.count_nonzero(~pending)))
        return replace(portion, cells=portion.cells[pending])

    def _settle(self, portion: Portion, outcome: Outcome, cores: int) -> None:
        parcel, queue = portion.parcel, self._queues[portion.parcel.stage]
        queue.running -= 1
        if outcome.fatal:
            raise outcome.fatal
        if outcome.stale:
            self.stale.add(outcome.stale)
            return
        if outcome.lost:
            self._retry(portion, outcome.lost, outcome.out_of_memory)
            return
        for rows, cause in outcome.failures:
            self._fail(parcel, portion.cells[rows], cause)
        if outcome.seconds and not outcome.failures:
            queue.learn(portion, outcome.seconds)
            self.forecast.observe(parcel, len(portion.cells), cores * outcome.seconds, cores * outcome.setup_s)
        self.forecast.strike(parcel, len(portion.cells) - sum(len(portion.cells[rows]) for rows, _ in outcome.failures))
        if isinstance(parcel, Group):
            for rows, values in outcome.rows:
                self._uncommitted_bytes += sum(column.nbytes for column in values.values())
                # Rows share a file only if they have one layout and were made on the same hardware.
                kind = digest_of([outcome.provenance, {name: v.shape[1:] for name, v in values.items()}])
                self._uncommitted.setdefault((parcel, kind), []).append(
                    (portion.cells[rows], values, outcome.provenance)
                )
        elif isinstance(parcel, Artifact) and outcome.header:
            if not self.inventory.adopt_artifact(parcel, outcome.header):
                self.stale.add(parcel.cache_key)
                return
            for dependant in self._dependants[parcel]:
                self._unmet[dependant] -= 1
                self._release_if_ready(dependant)

    def _retry(self, portion: Portion, cause: str, out_of_memory: bool) -> None:
        """Try again with half the cells at a time, so that one that kills its worker ends up alone."""
        parcel, queue = portion.parcel, self._queues[portion.parcel.stage]
        if len(portion.cells) > 1:
            if out_of_memory:
                queue.most_rows = min(queue.most_rows, len(portion.cells) // 2)
            for half in reversed(np.array_split(portion.cells, 2)):
                queue.put(Portion(parcel, half, portion.attempts))
        elif portion.attempts + 1 < MOST_ATTEMPTS:
            queue.put(Portion(parcel, portion.cells, portion.attempts + 1))
        else:
            self._crashed_cells[parcel] += 1
            has_worked = parcel in self.forecast.kind_of[parcel].timed_parcels
            hopeless = self._crashed_cells[parcel] >= _CRASHED_CELLS_BEFORE_GIVING_UP and not has_worked
            self._fail(parcel, portion.cells, f"{cause} ({MOST_ATTEMPTS} attempts)")
            if hopeless:
                self._commit()
                self._fail(
                    parcel, self.inventory.ledger(parcel).pending(parcel), f"not tried, as cells like it {cause}"
                )

    def _fail(self, parcel: Parcel, cells: Cells, cause: str | None) -> None:
        """Mark cells and all that waits for them. Only the first in such a chain has a cause of its own."""
        self.inventory.ledger(parcel).status[cells] = FAILED
        self.forecast.strike(parcel, len(cells))
        if cause and len(cells):
            self.failures.append(Failure(parcel, cells, cause))
        for dependant in self._dependants.pop(parcel, []):
            self._fail(dependant, self.inventory.ledger(dependant).pending(dependant), None)

    def _commit(self) -> None:
        started = time.monotonic()
        for slot, parts in list(self._uncommitted.items()):
            cells, values, provenance = zip(*parts, strict=True)
            joined = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
            self.inventory.commit(slot[0], np.concatenate(cells), joined, provenance[0])
            del self._uncommitted[slot]
        self._uncommitted_bytes = 0
        self._next_commit = started + max(COMMIT_SECONDS, min(5 * (time.monotonic() - started), 10.0))
