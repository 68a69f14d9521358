"""Finds out, by trying them, whether the private PyTorch calls of the tuned path work here."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn

from amc_tasks.learning.fast.fused import fused
from amc_tasks.learning.fast.quantised import in_int8, largest_safe_weight
from amc_tasks.learning.fast.recurrence import pad_recurrences
from amc_tasks.models.layers import Conv, Dense, Logits, Lstm
from amc_tasks.models.network import Network

_LENGTH, _FRAMES = 16, 4


@dataclass(frozen=True)
class TunedCpu:
    instructions: str  # "AVX2" or "AVX512"
    has_bf16: bool
    largest_int8_weight: int  # 127 with VNNI. Without it, products are summed in 16 bits and need 63

    def __str__(self) -> str:
        extras = ["VNNI"] * (self.largest_int8_weight == 127) + ["bf16"] * self.has_bf16
        return f"tuned for {'+'.join([self.instructions, *extras])}"


@cache
def tuned_cpu() -> TunedCpu | None:
    """None on another kind of processor, or if any call raises or gives other values than plain PyTorch.

    What the libraries are told to leave unused, as by ONEDNN_MAX_CPU_ISA=AVX2, counts as absent.
    """
    instructions = torch.backends.cpu.get_cpu_capability()
    if instructions not in ("AVX2", "AVX512") or not torch.backends.mkldnn.is_available():
        return None
    try:
        is_allowed = instructions == "AVX512" and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        # oneDNN also offers bf16 where it must emulate it, which is slower than fp32.
        cpu = TunedCpu(instructions, bool(is_allowed and torch.cpu._is_avx512_bf16_supported()), largest_safe_weight())
        with torch.random.fork_rng([]), torch.no_grad():
            torch.manual_seed(0)
            return cpu if _agrees_with_plain_pytorch(cpu) else None
    except Exception:  # a private call may change in any way, and plain PyTorch needs none
        return None


def _agrees_with_plain_pytorch(cpu: TunedCpu) -> bool:
    def layers(length: int, classes: int) -> nn.Module:
        return nn.Sequential(Conv(2, 16, 3), Dense(16 * (length - 2), 16), Logits(16, classes))

    def is_near(found: Tensor, expected: Tensor, tolerance: float) -> bool:
        return bool((found - expected).norm() <= tolerance * expected.norm())

    network, memory = Network(_LENGTH, 3, layers, "iq", "none").eval(), Lstm(2, 5)
    features = 0.5 * torch.randn(_FRAMES, _LENGTH, 2)
    logits, remembered = network.classify(features), memory(features)
    pad_recurrences(memory)
    quantised = in_int8(network, _LENGTH, _FRAMES, cpu.largest_int8_weight, lambda clipped: torch.nan * logits[0])
    return (
        is_near(fused(network, _FRAMES).classify(features), logits, 1e-4)
        and is_near(memory(features), remembered, 1e-4)
        and is_near(quantised(features), logits, 0.1)
        and (not cpu.has_bf16 or is_near(fused(deepcopy(network).use_bf16(), _FRAMES).classify(features), logits, 0.1))
    )
