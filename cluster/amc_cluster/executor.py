"""Runs batches on Ray, each under its stage's name: as tasks on CPUs, and on actors where a GPU is kept.

Ray hands a task to a worker that has run others, whose models and frames are then still in memory.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray

from amc_cluster import workers
from amc_cluster.capacity import Capacity
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Stage
from amc_sweep.workers.placement import Placement
from amc_sweep.workers.worker import Batch, Outcome

_IDLE_ACTOR_S = 5.0


@dataclass(frozen=True)
class _Call:
    batch: Batch
    actor: Any  # None for a task


class RayExecutor:
    def __init__(self, placement: Placement, say: Callable[[str], None]) -> None:
        self._capacity = Capacity(placement, say)
        # Retries belong to the scheduler, which bounds them.
        self._build: Any = ray.remote(max_retries=0)(workers.build)
        self._gpu_worker: Any = ray.remote(workers.GpuWorker)
        self._calls: dict[Any, _Call] = {}
        self._busy_cores = self._busy_actors = 0
        self._idle: list[tuple[Any, float]] = []  # actors, and since when

    @property
    def cores(self) -> int:
        return self._capacity.cores

    def slots(self, stage: Stage, waiting: int) -> int:
        self._capacity.want(stage, self._busy_like(stage) + waiting)
        free = self.cores - self._busy_cores
        on_gpu = self._capacity.on_gpu(stage)
        return max(0, min(free, self._capacity.gpu_shares - self._busy_actors) if on_gpu else free)

    def most_cores(self, stage: Stage) -> int:
        return 1 if self._capacity.on_gpu(stage) else self._capacity.largest_node

    def cores_together(self, stage: Stage, wanted: int) -> int:
        return self._capacity.on_one_node(wanted, self._busy_cores + len(self._idle))

    def submit(self, batch: Batch) -> None:
        stage, actor = batch.parcel.stage, None
        if self._capacity.on_gpu(stage):
            actor = self._idle.pop()[0] if self._idle else self._gpu_worker.options(**self._capacity.gpu_slot).remote()
            reference = actor.run.options(name=stage.name).remote(batch)
        else:
            # An idle actor keeps its core, so it must give way to work that is ready.
            while self._idle and self._busy_cores + len(self._idle) + batch.cores > self.cores:
                ray.kill(self._idle.pop(0)[0])
            reference = self._build.options(name=stage.name, num_cpus=batch.cores).remote(batch)
        self._calls[reference] = _Call(batch, actor)
        self._busy_cores += batch.cores
        self._busy_actors += actor is not None

    def collect(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[tuple[Batch, Outcome]]:
        self._capacity.refresh()
        for stage in {call.batch.parcel.stage for call in self._calls.values()}:
            self._capacity.want(stage, self._busy_like(stage))  # its node may be gone
        for reference, call in self._calls.items():
            if call.batch.cores > max(1, self._capacity.largest_node):  # Ray would hold it for ever
                ray.cancel(reference, force=True)
        while self._idle and time.monotonic() - self._idle[0][1] > _IDLE_ACTOR_S:
            ray.kill(self._idle.pop(0)[0])
        if not self._calls:
            time.sleep(timeout_s)
            return []
        references = list(self._calls)
        ready, _ = ray.wait(references, timeout=timeout_s)
        if ready and len(references) > 1:
            ready, _ = ray.wait(references, num_returns=len(references), timeout=0)
        return [self._finish(reference) for reference in ready]

    def release_all(self) -> None:
        """Give a shared cluster back everything that this run holds."""
        for reference, call in self._calls.items():
            ray.kill(call.actor) if call.actor else ray.cancel(reference, force=True)
        for actor, _ in self._idle:
            ray.kill(actor)
        self._capacity.withdraw()

    def _busy_like(self, stage: Stage) -> int:
        """The GPU shares in use, or the cores in use without one: whichever the stage needs."""
        return self._busy_actors if self._capacity.on_gpu(stage) else self._busy_cores - self._busy_actors

    def _finish(self, reference: Any) -> tuple[Batch, Outcome]:
        call = self._calls.pop(reference)
        self._busy_cores -= call.batch.cores
        self._busy_actors -= call.actor is not None
        try:
            outcome = ray.get(reference)
        except workers.CellsFailed as error:
            outcome = error.cause.outcome  # type: ignore[attr-defined]
        except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
            raise SweepError(f"a worker cannot run our code: {str(error).strip().splitlines()[-1]}") from error
        except ray.exceptions.OutOfMemoryError:
            return call.batch, Outcome(lost="its node ran out of memory", out_of_memory=True)
        except ray.exceptions.RayError as error:
            return call.batch, Outcome(lost=f"its worker died: {type(error).__name__}")
        if call.actor:
            self._idle.append((call.actor, time.monotonic()))
        return call.batch, outcome
