"""Where and on what a sweep runs. The command's options and the Python interface take their defaults from here."""

import math
import os
import sys
from dataclasses import dataclass

from amc_sweep.core.errors import InputError, unknown

GPU_POLICIES = ("auto", "required", "off")
DEFAULT_CACHE = ".sweep-cache"


@dataclass(frozen=True)
class Placement:
    """Where and on what to run."""

    address: str | None = None
    in_process: bool = False
    gpu: str = "auto"
    gpu_share: float = 0.25  # of one GPU, for each batch
    patience_s: float = 300.0  # how long to wait for a node that can do the work
    memory_gb: float | None = None  # that a node has for cells. Default: what this machine has free

    def __post_init__(self) -> None:
        if self.in_process and self.address:
            raise InputError("--in-process runs without Ray, so it takes no --address")
        if self.gpu not in GPU_POLICIES:
            raise InputError(unknown("gpu policy", self.gpu, GPU_POLICIES))
        if self.in_process and self.gpu == "required":
            raise InputError("--gpu required needs Ray to find the GPU; --in-process uses one if there is one")

    @property
    def node_bytes(self) -> float | None:
        """None for this machine's. A cluster's nodes may not have started yet, so it is taken on trust."""
        return self.memory_gb * 1e9 if self.memory_gb else math.inf if self.address else None

    @property
    def is_job(self) -> bool:
        return (self.address or "").startswith(("http://", "https://"))


def local_cores() -> int:
    """The cores that this process may use, which under Slurm or taskset are not all that there are."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
