"""A trained network at work: quick decisions that are those of fp32, and logits to differentiate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from amc_sweep import Arrays, current_task
from amc_tasks.core.frames import Samples
from amc_tasks.gradients import error_margin
from amc_tasks.learning.fast.fused import fused
from amc_tasks.learning.fast.quantised import in_int8, is_quantisable
from amc_tasks.learning.hardware import Arithmetic, assigned_device, repeatable_arithmetic
from amc_tasks.models.network import Network, with_weights

_CPU_BATCH_SAMPLES, _GPU_BATCH_SAMPLES = 2**16, 2**19
_CPU_BATCH_ACTIVATIONS = 2**21  # in the widest layer: more would not stay in the cache
_RECHECK_BLOCK = 16
_AUDITED = 16  # frames from all over a cell are rechecked too, lest an error show only where the quick path is sure
# A lead is safe beyond both of these multiples of the errors seen, RMS and worst.
# Errors in bf16 are small, so its margin can be wide at little cost.
_MARGINS = {"int8": (4.5, 1.5), "bf16": (8.0, 2.5)}


class Decider(ABC):
    """Whatever answers with a class: one network, or a defence built around several."""

    device: torch.device
    batch_size: int
    precisions: tuple[str, ...]  # a quick one, if there is one, and "fp32", which rechecks its close calls

    @abstractmethod
    def __call__(self, frames: Tensor) -> Tensor:
        """Logits that gradients flow through."""

    @abstractmethod
    def logits(self, frames: Tensor, precision: str) -> Tensor:
        """For inference. A part that has no path of this precision takes its own quickest."""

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
            if len(self.precisions) > 1:
                self._settle_near_ties(heard, scores, valid)
            return torch.where(valid, scores.argmax(1), -1).cpu().numpy()

    def _scores(self, heard: Tensor, precision: str) -> Tensor:
        """Logits summed over each answer's frames, which ranks classes as the product of probabilities does."""
        return self.logits(heard.flatten(0, 1), precision).view(*heard.shape[:2], -1).sum(1)

    def _settle_near_ties(self, heard: Tensor, scores: Tensor, valid: Tensor) -> None:
        """Redo the closest calls in fp32, until the next one leads by more than the quick path is seen to err.

        The error is measured on these very frames, so the rule follows the network and the attack.
        """
        answers = scores.argmax(1)
        size = 1 + (scores - scores.mean(1, keepdim=True)).square().mean(1).sqrt()  # errors grow with the logits
        leads = -error_margin(scores, answers) / size
        candidates = valid.nonzero()[:, 0]
        audited = torch.zeros_like(valid)
        audited[candidates[:: max(1, -(-len(candidates) // _AUDITED))]] = True
        sorted_leads, order = torch.where(audited, -1, leads)[candidates].sort(stable=True)
        errors, doubtful = leads[:0], min(_AUDITED + _RECHECK_BLOCK, len(order))
        while len(errors) < doubtful:
            rows = candidates[order[len(errors) : doubtful]]
            scores[rows] = self._scores(heard[rows], "fp32")
            # The quick answer's true lead, over whichever rival is now the strongest.
            true_leads = -error_margin(scores[rows], answers[rows]) / size[rows]
            errors = torch.cat([errors, true_leads - leads[rows]])
            seen = float(errors.square().mean().sqrt()), float(errors.abs().max())
            safe_lead = max(times * error for times, error in zip(_MARGINS[self.precisions[0]], seen, strict=True))
            # In whole blocks, since each new batch shape makes oneDNN build a kernel.
            doubtful = min(-(-int((sorted_leads < safe_lead).sum()) // _RECHECK_BLOCK) * _RECHECK_BLOCK, len(order))


class Classifier(Decider):
    def __init__(self, network: Callable[[int, int], Network], weights: Arrays, precision: str) -> None:
        self.device, length = assigned_device(), int(weights["frame_length"])
        self.network = with_weights(network, weights).to(self.device)
        self._prepare(length, precision)

    def _prepare(self, length: int, precision: str) -> None:
        self.batch_size = _batch_size(self.network, length, self.device)
        self._arithmetic = Arithmetic.of(self.device, precision)
        self._differentiable = self.network if precision == "fp32" else self._arithmetic.prepare(deepcopy(self.network))
        self._paths = self._inference_paths(length)
        self.precisions = tuple(reversed(self._paths))

    def _inference_paths(self, length: int) -> dict[str, Callable[[Tensor], Tensor]]:
        """Features to logits, by precision, from the finest."""
        cpu, size = self._arithmetic.cpu, self.batch_size

        def in_batches(network: Network) -> Callable[[Tensor], Tensor]:
            quick = fused(network, size) if cpu else network
            return lambda features: torch.cat([quick.classify(batch) for batch in features.split(size)])

        paths = {"fp32": in_batches(self.network)}
        if cpu and is_quantisable(self.network):
            paths["int8"] = in_int8(self.network, length, 2 * size, cpu.largest_int8_weight, paths["fp32"])
        # Now and then a recurrence blows a rounding error up far past the usual ones, and no margin is safe.
        elif self._arithmetic.bf16 and not any(isinstance(layer, nn.RNNBase) for layer in self.network.modules()):
            paths["bf16"] = in_batches(self._differentiable)
        return paths

    def __call__(self, frames: Tensor) -> Tensor:
        self._arithmetic.report()
        logits: Tensor = self._differentiable(frames)
        return logits

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        self._arithmetic.report()
        classify, logits = self._paths.get(precision) or self._paths[self.precisions[0]], []
        for block in frames.split(32 * self.batch_size):
            features = self.network.front_end(block)
            logits.append(classify(features) + 0 * features.sum((1, 2))[:, None])  # fast kernels turn NaN into 0
        return torch.cat(logits)


def _batch_size(network: Network, length: int, device: torch.device) -> int:
    if device.type != "cpu":
        return max(1, _GPU_BATCH_SAMPLES // length)
    sizes: list[int] = []

    def note_size(layer: nn.Module, inputs: object, output: object) -> None:
        outputs = output if isinstance(output, tuple) else [output]
        sizes.extend(part.numel() // 2 for part in outputs if isinstance(part, Tensor))

    layers = [layer for layer in network.modules() if not isinstance(layer, torch.jit.ScriptModule)]  # no hooks there
    hooks = [layer.register_forward_hook(note_size) for layer in layers]
    network(torch.ones(2, length, dtype=torch.complex64))
    for hook in hooks:
        hook.remove()
    frames = min(_CPU_BATCH_ACTIVATIONS // max(sizes), _CPU_BATCH_SAMPLES // length)
    return 1 << max(0, frames.bit_length() - 1)
