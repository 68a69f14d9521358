"""A trained network at work: quick decisions that are those of fp32, and logits to differentiate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import Arrays, current_task
from amc_tasks.frames import Samples
from amc_tasks.fused import fused
from amc_tasks.hardware import assigned_device, repeatable_arithmetic, uses_bf16
from amc_tasks.models.network import Network, from_arrays

_CPU_BATCH_SAMPLES, _GPU_BATCH_SAMPLES = 2**13, 2**19
_RECHECK_AT_ONCE = 16
_SAFETY = 2.5  # a lead is safe if it is this many times the worst error seen in bf16


class Decider(ABC):
    """Whatever answers with a class: one network, or a defence built around several."""

    device: torch.device
    batch_size: int
    bf16: bool

    @abstractmethod
    def __call__(self, frames: Tensor) -> Tensor:
        """Logits that gradients flow through."""

    @abstractmethod
    def logits(self, frames: Tensor, exact: bool) -> Tensor:
        """For inference: in fp32 if `exact`, and else as fast as the hardware allows."""

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.tensor(array, device=self.device)

    def decide(self, frames: Samples) -> NDArray[np.intp]:
        """The class of each frame, or -1 if it overflows. (N, K, length) frames get one answer for each K."""
        assigned_device()
        current_task().hardware["precision"] = "bf16 with fp32 for near-ties" if self.bf16 else "fp32"
        with torch.inference_mode(), repeatable_arithmetic():
            heard = torch.from_numpy(np.require(frames, np.complex64, ["C", "W"])).to(self.device)
            heard = heard.reshape(len(heard), -1, heard.shape[-1])
            scores = self._scores(heard, exact=False)
            valid = scores.isfinite().all(1)
            if self.bf16:
                self._settle_near_ties(heard, scores, valid)
            return torch.where(valid, scores.argmax(1), -1).cpu().numpy()

    def _scores(self, heard: Tensor, exact: bool) -> Tensor:
        """Logits summed over each answer's frames, which ranks classes as the product of probabilities does."""
        return self.logits(heard.flatten(0, 1), exact).view(*heard.shape[:2], -1).sum(1)

    def _settle_near_ties(self, heard: Tensor, scores: Tensor, valid: Tensor) -> None:
        """Redo the closest calls in fp32, until the next one leads by far more than bf16 has been seen to err.

        The error is measured on these very frames, so the rule holds for any architecture and any attack.
        """
        first, second = scores.topk(2).values.T
        size = 1 + scores.std(1)  # rounding errors grow with the logits
        leads, order = torch.where(valid, (first - second) / size, torch.inf).sort(stable=True)
        done, doubtful, worst = 0, min(_RECHECK_AT_ONCE, int(valid.sum())), 0.0
        while done < doubtful:
            rows = order[done:doubtful]
            exact = self._scores(heard[rows], exact=True)
            errors = exact - scores[rows]
            worst = max(worst, float(((errors.amax(1) - errors.amin(1)) / size[rows]).max()))
            scores[rows] = exact
            done, doubtful = doubtful, int((leads < _SAFETY * worst).sum())


class Classifier(Decider):
    def __init__(self, network: Callable[[int, int], Network], weights: Arrays, precision: str) -> None:
        self.device = assigned_device()
        self.bf16, length = uses_bf16(self.device, precision), int(weights["frame_length"])
        self.batch_size = max(1, (_CPU_BATCH_SAMPLES if self.device.type == "cpu" else _GPU_BATCH_SAMPLES) // length)
        with torch.random.fork_rng([]):
            self.network = network(length, len(weights["classes"]))
        self.network.load_state_dict(from_arrays(weights, "weights/"))
        self.network.to(self.device).eval().requires_grad_(False)
        self._differentiable = deepcopy(self.network).use_bf16() if self.bf16 else self.network

    def __call__(self, frames: Tensor) -> Tensor:
        logits: Tensor = self._differentiable(frames)
        return logits

    def logits(self, frames: Tensor, exact: bool) -> Tensor:
        network, logits = self._exact if exact else self._quick, []
        for block in frames.split(16 * self.batch_size):
            features = network.front_end(block)
            broken = 0 * features.sum((1, 2))[:, None]  # a fused ReLU would turn NaN into 0
            logits.append(torch.cat([network.classify(batch) for batch in features.split(self.batch_size)]) + broken)
        return torch.cat(logits)

    @cached_property
    def _quick(self) -> Network:
        return fused(self._differentiable, self.batch_size)

    @cached_property
    def _exact(self) -> Network:
        return fused(self.network, _RECHECK_AT_ONCE)
