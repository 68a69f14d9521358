"""A trained network at work: quick decisions that are those of fp32, and logits to differentiate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import Arrays, current_task
from amc_tasks.frames import Samples
from amc_tasks.fused import fused
from amc_tasks.hardware import assigned_device, repeatable_arithmetic, uses_bf16
from amc_tasks.models.network import Network, from_arrays
from amc_tasks.quantised import Quantised, is_quantisable

_CPU_BATCH_SAMPLES, _GPU_BATCH_SAMPLES = 2**13, 2**19
_FIRST_RECHECK, _RECHECK_BLOCK = 32, 16
# A lead is safe beyond both of these multiples of the errors seen, RMS and worst, by the precision that rechecks it.
# Errors in bf16 are small, so the last margin can be wide at little cost.
_MARGINS = {"bf16": (4.5, 1.5), "fp32": (8.0, 2.5)}


class Decider(ABC):
    """Whatever answers with a class: one network, or a defence built around several."""

    device: torch.device
    batch_size: int
    precisions: tuple[str, ...]  # from the quickest to "fp32": each rechecks the close calls of the one before

    @abstractmethod
    def __call__(self, frames: Tensor) -> Tensor:
        """Logits that gradients flow through."""

    @abstractmethod
    def logits(self, frames: Tensor, precision: str) -> Tensor:
        """For inference. A part that has no path of this precision takes the next finer one."""

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.tensor(array, device=self.device)

    def decide(self, frames: Samples) -> NDArray[np.intp]:
        """The class of each frame, or -1 if it overflows. (N, K, length) frames get one answer for each K."""
        assigned_device()
        current_task().hardware["precision"] = " then ".join(self.precisions)
        with torch.inference_mode(), repeatable_arithmetic():
            heard = torch.from_numpy(np.require(frames, np.complex64, ["C", "W"])).to(self.device)
            heard = heard.reshape(len(heard), -1, heard.shape[-1])
            scores = self._scores(heard, self.precisions[0])
            valid = scores.isfinite().all(1)
            for precision in self.precisions[1:]:
                self._settle_near_ties(heard, scores, valid, precision)
            return torch.where(valid, scores.argmax(1), -1).cpu().numpy()

    def _scores(self, heard: Tensor, precision: str) -> Tensor:
        """Logits summed over each answer's frames, which ranks classes as the product of probabilities does."""
        return self.logits(heard.flatten(0, 1), precision).view(*heard.shape[:2], -1).sum(1)

    def _settle_near_ties(self, heard: Tensor, scores: Tensor, valid: Tensor, precision: str) -> None:
        """Redo the closest calls more finely, until the next one leads by more than the coarser path is seen to err.

        The error is measured on these very frames, so the rule follows the network and the attack.
        """
        best, rivals = scores.topk(2)
        size = 1 + scores.std(1)  # rounding errors grow with the logits
        leads, order = torch.where(valid, (best[:, 0] - best[:, 1]) / size, torch.inf).sort(stable=True)
        errors, doubtful = leads[:0], min(_FIRST_RECHECK, int(valid.sum()))
        while len(errors) < doubtful:
            rows = order[len(errors) : doubtful]
            scores[rows] = self._scores(heard[rows], precision)
            first, second = scores[rows].gather(1, rivals[rows]).T
            errors = torch.cat([errors, (first - second) / size[rows] - leads[len(errors) : doubtful]])
            seen = float(errors.square().mean().sqrt()), float(errors.abs().max())
            safe_lead = max(times * error for times, error in zip(_MARGINS[precision], seen, strict=True))
            # In whole blocks, since each new batch shape makes oneDNN build a kernel.
            doubtful = min(-(-int((leads < safe_lead).sum()) // _RECHECK_BLOCK) * _RECHECK_BLOCK, int(valid.sum()))


class Classifier(Decider):
    def __init__(self, network: Callable[[int, int], Network], weights: Arrays, precision: str) -> None:
        self.device, length = assigned_device(), int(weights["frame_length"])
        self.batch_size = max(1, (_CPU_BATCH_SAMPLES if self.device.type == "cpu" else _GPU_BATCH_SAMPLES) // length)
        with torch.random.fork_rng([]):
            self.network = network(length, len(weights["classes"]))
        self.network.load_state_dict(from_arrays(weights, "weights/"))
        self._differentiable = self.network.to(self.device).eval().requires_grad_(False)
        paths = {"fp32": _in_batches(self.network, self.batch_size)}
        if uses_bf16(self.device, precision):
            self._differentiable = deepcopy(self.network).use_bf16()
            # Now and then a recurrence blows a rounding error up far past the usual ones, and no margin is safe.
            if not any(isinstance(layer, torch.nn.RNNBase) for layer in self.network.modules()):
                paths["bf16"] = _in_batches(self._differentiable, self.batch_size)
            if is_quantisable(self.network):
                paths["int8"] = Quantised(self.network, length, self.batch_size, paths["bf16"])
        self._paths, self.precisions = paths, tuple(reversed(paths))

    def __call__(self, frames: Tensor) -> Tensor:
        logits: Tensor = self._differentiable(frames)
        return logits

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        classify, logits = self._paths.get(precision) or self._paths[self.precisions[0]], []
        for block in frames.split(32 * self.batch_size):
            features = self.network.front_end(block)
            logits.append(classify(features) + 0 * features.sum((1, 2))[:, None])  # fast kernels turn NaN into 0
        return torch.cat(logits)


def _in_batches(network: Network, size: int) -> Callable[[Tensor], Tensor]:
    quick = fused(network, size)
    return lambda features: torch.cat([quick.classify(batch) for batch in features.split(size)])
