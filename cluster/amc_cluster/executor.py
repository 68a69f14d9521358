"""Runs artifacts as Ray tasks and table rows on warm actors, each under its stage's name."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray

from amc_cluster import workers
from amc_cluster.capacity import Capacity
from amc_sweep.errors import SweepError
from amc_sweep.executor import Placement
from amc_sweep.nodes import Artifact, Stage
from amc_sweep.worker import Batch, Outcome

_IDLE_ACTOR_S = 5.0


@dataclass(frozen=True)
class _Call:
    batch: Batch
    on_gpu: bool
    actor: Any


class RayExecutor:
    def __init__(self, placement: Placement, say: Callable[[str], None]) -> None:
        self._capacity = Capacity(placement, say)
        # Retries belong to the scheduler, which bounds them.
        self._build: Any = ray.remote(max_retries=0)(workers.build)
        self._evaluator: Any = ray.remote(workers.Evaluator)
        self._calls: dict[Any, _Call] = {}
        self._busy: Counter[bool] = Counter()
        self._idle: dict[bool, list[tuple[Any, float]]] = {False: [], True: []}  # actors, and since when

    def slots(self, stage: Stage, waiting: int) -> int:
        on_gpu = self._capacity.on_gpu(stage)
        self._capacity.want(stage, self._busy[on_gpu] + waiting)
        free = self._capacity.cores - self._busy.total()
        return max(0, min(free, self._capacity.gpu_shares - self._busy[True]) if on_gpu else free)

    def submit(self, batch: Batch) -> None:
        stage, actor = batch.job.stage, None
        on_gpu = self._capacity.on_gpu(stage)
        resources = self._capacity.resources(on_gpu)
        if isinstance(batch.job, Artifact):
            self._make_room(on_gpu)
            reference = self._build.options(name=stage.name, **resources).remote(batch)
        else:
            if self._idle[on_gpu]:
                actor, _ = self._idle[on_gpu].pop()
            else:
                self._make_room(on_gpu)
                actor = self._evaluator.options(**resources).remote(stage.name)
            reference = actor.evaluate.options(name=stage.name).remote(batch)
        self._calls[reference] = _Call(batch, on_gpu, actor)
        self._busy[on_gpu] += 1

    def collect(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[tuple[Batch, Outcome]]:
        self._capacity.refresh()
        for stage in {call.batch.job.stage for call in self._calls.values()}:
            self._capacity.want(stage, self._busy[self._capacity.on_gpu(stage)])  # its node may be gone
        for idle in self._idle.values():
            while idle and time.monotonic() - idle[0][1] > _IDLE_ACTOR_S:
                ray.kill(idle.pop(0)[0])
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
        for actor, _ in self._idle[False] + self._idle[True]:
            ray.kill(actor)
        self._capacity.withdraw()

    def _make_room(self, on_gpu: bool) -> None:
        """Idle actors keep their resources, so they must give way to work that is ready."""
        if on_gpu and self._idle[True] and self._busy[True] + len(self._idle[True]) >= self._capacity.gpu_shares:
            ray.kill(self._idle[True].pop(0)[0])
        elif self._busy.total() + sum(map(len, self._idle.values())) >= self._capacity.cores:
            ray.kill((self._idle[False] or self._idle[True]).pop(0)[0])

    def _finish(self, reference: Any) -> tuple[Batch, Outcome]:
        call = self._calls.pop(reference)
        self._busy[call.on_gpu] -= 1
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
            self._idle[call.on_gpu].append((call.actor, time.monotonic()))
        return call.batch, outcome
