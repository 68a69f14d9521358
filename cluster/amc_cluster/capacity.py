"""How many batches a cluster can run at once, as its nodes come and go."""

import math
import time
from collections.abc import Callable

import ray
from ray.autoscaler.sdk import request_resources

from amc_sweep.errors import SweepError
from amc_sweep.executor import Placement
from amc_sweep.nodes import Stage

_LOOK_EVERY_S = 1.0


class Capacity:
    """A batch takes one core. One of a GPU stage also takes a share of a GPU, if the run uses them."""

    def __init__(self, placement: Placement, say: Callable[[str], None]) -> None:
        self._placement, self._say = placement, say
        self._uses_gpus = placement.gpu == "required"
        self._waiting_since: dict[bool, float] = {}
        self._wanted = self._requested = {False: 0, True: 0}
        self._next_look = 0.0
        self.cores = self.gpu_shares = 0
        self.refresh()

    def on_gpu(self, stage: Stage) -> bool:
        return stage.gpu and self._uses_gpus

    def resources(self, on_gpu: bool) -> dict[str, float]:
        return {"num_cpus": 1, "num_gpus": self._placement.gpu_share if on_gpu else 0}

    def refresh(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_EVERY_S
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
        self.cores = sum(cores for cores, _ in sizes)
        self.gpu_shares = sum(min(cores, gpus * math.floor(1 / self._placement.gpu_share)) for cores, gpus in sizes)
        self._uses_gpus |= self._placement.gpu == "auto" and self.gpu_shares > 0
        if self._placement.address:
            self._ask_autoscaler()

    def want(self, stage: Stage, batches: int) -> None:
        """Note work that is ready. Fails once no node has been able to take it for too long."""
        on_gpu = self.on_gpu(stage)
        present = self.gpu_shares if on_gpu else self.cores
        # At most a doubling, since the first batches of a stage say little about the rest.
        self._wanted = self._wanted | {on_gpu: max(self._wanted[on_gpu], min(batches, 2 * present + 1))}
        if present:
            self._waiting_since.pop(on_gpu, None)
            return
        needs = f"{stage.name} needs a node with {'a GPU and ' * on_gpu}a CPU, and the cluster has none"
        patience_s = self._placement.patience_s if self._placement.address else 0
        if on_gpu not in self._waiting_since and patience_s:
            self._say(f"{needs}; waiting up to {patience_s:g} s for one to join")
        if time.monotonic() - self._waiting_since.setdefault(on_gpu, time.monotonic()) >= patience_s:
            raise SweepError(needs + "; add one, or pass --gpu off" * on_gpu)

    def withdraw(self) -> None:
        self._wanted = {False: 0, True: 0}
        self._ask_autoscaler()

    def _ask_autoscaler(self) -> None:
        """Batches never queue in Ray, so an autoscaler has to be told of those that wait."""
        wanted, self._wanted = self._wanted, {False: 0, True: 0}
        if wanted != self._requested:
            gpus = math.ceil(wanted[True] * self._placement.gpu_share)
            request_resources(bundles=[{"CPU": 1}] * wanted[False] + [{"CPU": 1, "GPU": 1}] * gpus)
            self._requested = wanted
