"""What the scheduler needs from the thing that runs batches, and the simplest such thing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from amc_sweep.core.nodes import Stage
from amc_sweep.workers import worker
from amc_sweep.workers.placement import local_cores
from amc_sweep.workers.worker import Batch, Outcome


class Executor(Protocol):
    @property
    def cores(self) -> int:
        """How many batches of one core it can run at once."""

    def slots(self, stage: Stage, waiting: int) -> int:
        """How many more batches of this stage could start now, given that `waiting` are ready."""

    def most_cores(self, stage: Stage) -> int:
        """How many a batch of this stage could be granted if nothing else ran."""

    def cores_together(self, stage: Stage, wanted: int) -> int:
        """How many of the wanted cores a batch of this stage could get now, on one machine. At least 1."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[tuple[Batch, Outcome]]:
        """Batches that have ended. An executor that blocks for longer calls `meanwhile` now and then."""


class InProcess:
    """Runs one batch at a time in the calling thread, where a debugger can follow it."""

    cores = 1

    def __init__(self, may_use_gpu: bool) -> None:
        self._may_use_gpu = may_use_gpu
        self._batch: Batch | None = None

    def slots(self, stage: Stage, waiting: int) -> int:
        return int(self._batch is None)

    def most_cores(self, stage: Stage) -> int:
        return 1

    def cores_together(self, stage: Stage, wanted: int) -> int:
        return 1

    def submit(self, batch: Batch) -> None:
        self._batch = batch

    def collect(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[tuple[Batch, Outcome]]:
        batch, self._batch = self._batch, None
        if batch is None:
            return []
        widened = replace(batch, cores=min(batch.parcel.effort.pieces, local_cores()))  # no other batch wants them
        return [(batch, worker.run(widened, self._may_use_gpu and batch.parcel.stage.gpu, meanwhile))]
