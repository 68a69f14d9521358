"""What the scheduler needs from the thing that runs batches, and the simplest such thing."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from amc_sweep import worker
from amc_sweep.errors import InputError, unknown
from amc_sweep.nodes import Stage
from amc_sweep.worker import Batch, Outcome

GPU_POLICIES = ("auto", "required", "off")


@dataclass(frozen=True)
class Placement:
    """Where and on what to run."""

    address: str | None = None
    in_process: bool = False
    gpu: str = "auto"
    gpu_share: float = 0.25  # of one GPU, for each batch
    patience_s: float = 300.0  # how long to wait for a node that can do the work

    def __post_init__(self) -> None:
        if self.in_process and self.address:
            raise InputError("--in-process runs without Ray, so it takes no --address")
        if self.gpu not in GPU_POLICIES:
            raise InputError(unknown("gpu policy", self.gpu, GPU_POLICIES))
        if self.in_process and self.gpu == "required":
            raise InputError("--gpu required needs Ray to find the GPU; --in-process uses one if there is one")

    @property
    def is_job(self) -> bool:
        return (self.address or "").startswith(("http://", "https://"))


def local_cores() -> int:
    """The cores that this process may use, which under Slurm or taskset are not all that there are."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Executor(Protocol):
    @property
    def cores(self) -> int:
        """How many batches of one core it can run at once."""

    def slots(self, stage: Stage, waiting: int) -> int:
        """How many more batches of this stage could start now, given that `waiting` are ready."""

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

    def cores_together(self, stage: Stage, wanted: int) -> int:
        return 1

    def submit(self, batch: Batch) -> None:
        self._batch = batch

    def collect(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[tuple[Batch, Outcome]]:
        batch, self._batch = self._batch, None
        if batch is None:
            return []
        widened = replace(batch, cores=min(batch.job.effort.pieces, local_cores()))  # no other batch wants them
        return [(batch, worker.run(widened, self._may_use_gpu and batch.job.stage.gpu, meanwhile))]
