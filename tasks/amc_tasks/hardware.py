"""Where and how PyTorch computes: the device, the precision, and what makes results repeatable."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from amc_sweep import current_task

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def assigned_device() -> torch.device:
    task = current_task()
    torch.set_num_threads(1)
    _keep_freed_memory()
    if not (task.may_use_gpu and torch.cuda.is_available()):
        return torch.device("cpu")
    task.hardware["gpu"] = torch.cuda.get_device_name()
    return torch.device("cuda")


def uses_bf16(device: torch.device, precision: str) -> bool:
    """Only where the hardware has it: emulated, it is slower than fp32."""
    if precision == "fp32":
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported())


@contextmanager
def repeatable_arithmetic() -> Iterator[None]:
    """Deterministic kernels and true fp32 on a GPU; no slow denormals, which LSTMs breed, on a CPU."""
    torch.set_flush_denormal(True)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_flush_denormal(False)


@cache
def _keep_freed_memory() -> None:
    """glibc hands each large activation back to the kernel, and the page faults then halve the speed."""
    if platform.libc_ver()[0] == "glibc":
        for threshold in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(threshold, 2**28)
