"""How many batches a cluster can run at once, as its nodes come and go."""

import math
import time
from collections.abc import Callable

import ray
from ray.autoscaler.sdk import request_resources

from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Stage
from amc_sweep.workers.placement import Placement

_LOOK_EVERY_S = 1.0
_REPORT_LAG_S = 0.3  # before Ray shows as free what a task has just given back


class Capacity:
    """A batch takes the cores that it was granted. One on a GPU takes one core and a share of the GPU."""

    def __init__(self, placement: Placement, say: Callable[[str], None]) -> None:
        self._placement, self._say = placement, say
        self._uses_gpus = placement.gpu == "required"
        self._waiting_since: dict[bool, float] = {}
        self._wanted = self._requested = {False: 0, True: 0}
        self._next_look = 0.0
        self.cores = self.gpu_shares = self.largest_node = self._nodes = 0
        self.gpu_slot = {"num_cpus": 1, "num_gpus": placement.gpu_share}
        self.refresh()

    def on_gpu(self, stage: Stage) -> bool:
        return stage.gpu and self._uses_gpus

    def on_one_node(self, wanted: int, ours: int) -> int:
        """How many of the wanted cores are surely free on some one node, while this run holds `ours`."""

        def assured(free: float) -> int:
            return max(1, min(wanted, math.ceil(free / max(1, self._nodes))))

        cores = assured(self.cores - ours)
        deadline = time.monotonic() + _REPORT_LAG_S
        while self._placement.address and cores > 1:  # others may be using the cluster too
            if (reported := assured(ray.available_resources().get("CPU", 0))) >= cores:
                break
            if time.monotonic() > deadline:
                return reported
            time.sleep(0.05)
        return cores

    def refresh(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_EVERY_S
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
        self.cores = sum(cores for cores, _ in sizes)
        self.largest_node = max((cores for cores, _ in sizes), default=0)
        self._nodes = sum(cores > 0 for cores, _ in sizes)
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
