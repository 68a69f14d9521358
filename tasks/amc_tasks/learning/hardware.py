"""Where and how PyTorch computes: the device, the precision, and what makes results repeatable."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import torch

from amc_sweep import current_task
from amc_tasks.learning.fast.probe import TunedCpu, tuned_cpu
from amc_tasks.learning.fast.recurrence import pad_recurrences
from amc_tasks.learning.fast.sparse import skip_silent_outputs
from amc_tasks.models.network import Network

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_is_repeatable = ContextVar("is_repeatable", default=False)


def assigned_device() -> torch.device:
    task = current_task()
    torch.set_num_threads(1)
    _keep_freed_memory()
    if not (task.may_use_gpu and torch.cuda.is_available()):
        return torch.device("cpu")
    task.hardware["gpu"] = torch.cuda.get_device_name()
    return torch.device("cuda")


@dataclass(frozen=True)
class Arithmetic:
    """How a network computes on a device."""

    cpu: TunedCpu | None  # None for plain PyTorch
    bf16: bool  # only where the hardware has it

    @classmethod
    def of(cls, device: torch.device, precision: str) -> "Arithmetic":
        if precision == "fp32":
            return cls(None, False)
        if device.type == "cuda":
            return cls(None, bool(torch.cuda.is_bf16_supported(including_emulation=False)))
        cpu = tuned_cpu()
        return cls(cpu, bool(cpu and cpu.has_bf16))

    def report(self) -> None:
        """Name the path in the result's `hardware`."""
        current_task().hardware["path"] = str(self.cpu or "plain PyTorch")

    def prepare(self, network: Network) -> Network:
        """Change a network, in place, for its quickest gradients."""
        if self.cpu:
            pad_recurrences(network)
            skip_silent_outputs(network)
        return network.use_bf16() if self.bf16 else network


@contextmanager
def repeatable_arithmetic() -> Iterator[None]:
    """Deterministic kernels and true fp32 on a GPU; no slow denormals, which LSTMs breed, on a CPU."""
    if _is_repeatable.get():  # an inner block, perhaps on another thread, must not end the outer one's settings
        yield
        return
    token = _is_repeatable.set(True)
    torch.set_flush_denormal(True)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_flush_denormal(False)
        _is_repeatable.reset(token)


@cache
def _keep_freed_memory() -> None:
    """glibc hands each large activation back to the kernel, and the page faults then halve the speed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that every glibc takes
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**27)
