"""Feeds an executor, retries what was lost, and commits what comes back."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from amc_sweep.executor import Executor
from amc_sweep.inventory import Inventory
from amc_sweep.ledger import FAILED, PENDING, Cells
from amc_sweep.nodes import Artifact, Group, Job, Stage, digest_of
from amc_sweep.worker import Batch, Outcome

BATCH_SECONDS = 1.0
COMMIT_SECONDS = 1.0
MOST_ATTEMPTS = 4
MOST_ROWS = 2**18
_CRASHED_CELLS_BEFORE_GIVING_UP = 3  # in a group that has never finished one


@dataclass(frozen=True)
class Failure:
    job: Job
    cells: Cells
    cause: str


@dataclass(frozen=True)
class _Piece:
    job: Job
    cells: Cells
    attempts: int = 0


@dataclass
class _Queue:
    """A stage's cells whose inputs exist."""

    pieces: deque[_Piece] = field(default_factory=deque)
    cells: int = 0
    running: int = 0
    batch_rows: int = 1
    most_rows: int = MOST_ROWS

    @property
    def batches(self) -> int:
        return max(len(self.pieces), self.cells // self.batch_rows)

    def put(self, piece: _Piece, first: bool = False) -> None:
        (self.pieces.appendleft if first else self.pieces.append)(piece)
        self.cells += len(piece.cells)

    def take(self, free_slots: int) -> _Piece:
        """A batch of about BATCH_SECONDS, or less where that would leave other slots idle."""
        rows = min(self.batch_rows, self.most_rows, math.ceil(self.cells / (free_slots + self.running)))
        piece = self.pieces.popleft()
        self.cells -= len(piece.cells)
        if len(piece.cells) > rows:
            self.put(_Piece(piece.job, piece.cells[rows:], piece.attempts), first=True)
        return _Piece(piece.job, piece.cells[:rows], piece.attempts)

    def learn(self, rows: int, seconds: float) -> None:
        fitting = rows * BATCH_SECONDS / max(seconds, 1e-6)
        self.batch_rows = max(1, int(min(fitting, max(self.batch_rows, 16 * rows))))


class Scheduler:
    """Runs jobs until they are done, or until `stale` says that the cache must be surveyed again."""

    def __init__(self, inventory: Inventory, jobs: Sequence[Job], probe: str | None, fail_fast: bool) -> None:
        self.inventory, self._probe, self._fail_fast = inventory, probe, fail_fast
        self.failures: list[Failure] = []
        self.stale: set[str] = set()
        self.running: dict[Batch, _Piece] = {}
        self.seconds: dict[Job, tuple[int, float]] = defaultdict(lambda: (0, 0.0))  # cells done, and their time
        self._unmet = {job: sum(map(inventory.is_pending, job.inputs)) for job in jobs}
        self._dependants: dict[Job, list[Job]] = defaultdict(list)
        for job in jobs:
            for source in job.inputs:
                self._dependants[source].append(job)
        # Jobs come in dependency order, so earlier stages, which unlock more work, get slots first.
        self._queues: dict[Stage, _Queue] = {job.stage: _Queue() for job in jobs}
        self._uncommitted: dict[tuple[Group, str], list[tuple[Cells, dict[str, Any], dict[str, Any]]]] = {}
        self._next_commit = 0.0
        self._next_refresh: dict[Job, float] = {}
        self._crashed_cells: Counter[Job] = Counter()
        for job in jobs:
            self._release_if_ready(job)

    def run(self, executor: Executor, on_progress: Callable[[], None]) -> None:
        try:
            while not (self._fail_fast and self.failures):
                if not self.stale:
                    self._dispatch(executor)
                if not self.running and (self.stale or not any(q.pieces for q in self._queues.values())):
                    break
                on_progress()
                for batch, outcome in executor.collect(COMMIT_SECONDS / 4, on_progress):
                    self._settle(self.running.pop(batch), outcome)
                if time.monotonic() >= self._next_commit:
                    self._commit()
        finally:
            self._commit()

    def _release_if_ready(self, job: Job) -> None:
        if not self._unmet[job]:
            self._queues[job.stage].put(_Piece(job, self.inventory.ledger(job).pending(job)))

    def _dispatch(self, executor: Executor) -> None:
        for stage, queue in self._queues.items():
            while queue.pieces and (slots := executor.slots(stage, queue.batches)):
                piece = self._still_pending(queue.take(slots))
                if not len(piece.cells):
                    continue
                if isinstance(piece.job, Artifact):
                    self._commit()  # it may hold this thread for minutes
                columns = {name: c[piece.cells] for name, c in self.inventory.ledger(piece.job).columns.items()}
                lineage = self.inventory.lineage(piece.job)
                batch = Batch(piece.job, columns, len(piece.cells), lineage, self.inventory.cache.location, self._probe)
                self.running[batch] = piece
                queue.running += 1
                executor.submit(batch)

    def _still_pending(self, piece: _Piece) -> _Piece:
        """Leave out cells that another submit has finished, spending at most 2% of the time on looking."""
        started = time.monotonic()
        if isinstance(piece.job, Group) and started >= self._next_refresh.get(piece.job, 0.0):
            self.inventory.refresh(piece.job)
            self._next_refresh[piece.job] = started + min(50 * (time.monotonic() - started), 5.0)
        pending = self.inventory.ledger(piece.job).status[piece.cells] == PENDING
        return _Piece(piece.job, piece.cells[pending], piece.attempts)

    def _settle(self, piece: _Piece, outcome: Outcome) -> None:
        job, queue = piece.job, self._queues[piece.job.stage]
        queue.running -= 1
        if outcome.fatal:
            raise outcome.fatal
        if outcome.stale:
            self.stale.add(outcome.stale)
            return
        if outcome.lost:
            self._retry(piece, outcome.lost, outcome.out_of_memory)
            return
        for rows, cause in outcome.failures:
            self._fail(job, piece.cells[rows], cause)
        if outcome.seconds and not outcome.failures:
            queue.learn(len(piece.cells), outcome.seconds)
            cells, seconds = self.seconds[job]
            self.seconds[job] = cells + len(piece.cells), seconds + outcome.seconds
        if isinstance(job, Group):
            for rows, values in outcome.rows:
                # Rows share a file only if they have one layout and were made on the same hardware.
                kind = digest_of([outcome.provenance, {name: v.shape[1:] for name, v in values.items()}])
                self._uncommitted.setdefault((job, kind), []).append((piece.cells[rows], values, outcome.provenance))
        elif isinstance(job, Artifact) and outcome.header:
            if not self.inventory.adopt_artifact(job, outcome.header):
                self.stale.add(job.key)
                return
            for dependant in self._dependants[job]:
                self._unmet[dependant] -= 1
                self._release_if_ready(dependant)

    def _retry(self, piece: _Piece, cause: str, out_of_memory: bool) -> None:
        """Try again with half the cells at a time, so that one that kills its worker ends up alone."""
        job, queue = piece.job, self._queues[piece.job.stage]
        if len(piece.cells) > 1:
            if out_of_memory:
                queue.most_rows = min(queue.most_rows, len(piece.cells) // 2)
            for half in reversed(np.array_split(piece.cells, 2)):
                queue.put(_Piece(job, half, piece.attempts), first=True)
        elif piece.attempts + 1 < MOST_ATTEMPTS:
            queue.put(_Piece(job, piece.cells, piece.attempts + 1), first=True)
        else:
            self._crashed_cells[job] += 1
            hopeless = self._crashed_cells[job] >= _CRASHED_CELLS_BEFORE_GIVING_UP and job not in self.seconds
            self._fail(job, piece.cells, f"{cause} ({MOST_ATTEMPTS} attempts)")
            if hopeless:
                self._commit()
                self._fail(job, self.inventory.ledger(job).pending(job), f"not tried, as cells like it {cause}")

    def _fail(self, job: Job, cells: Cells, cause: str | None) -> None:
        """Mark cells and all that waits for them. Only the first in such a chain has a cause of its own."""
        self.inventory.ledger(job).status[cells] = FAILED
        if cause and len(cells):
            self.failures.append(Failure(job, cells, cause))
        for dependant in self._dependants.pop(job, []):
            self._fail(dependant, self.inventory.ledger(dependant).pending(dependant), None)

    def _commit(self) -> None:
        started = time.monotonic()
        for slot, parts in list(self._uncommitted.items()):
            cells, values, provenance = zip(*parts, strict=True)
            joined = {name: np.concatenate([part[name] for part in values]) for name in values[0]}
            self.inventory.commit(slot[0], np.concatenate(cells), joined, provenance[0])
            del self._uncommitted[slot]
        self._next_commit = started + max(COMMIT_SECONDS, min(5 * (time.monotonic() - started), 10.0))
