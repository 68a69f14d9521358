"""Gets a model's logits, even if it ends in a softmax. Through a saturated one, no gradient would reach an attacker."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from amc_sweep import InputError


def scores_in(output: Any) -> Tensor:
    """The scores among what a model returns, which may be a tuple or a dict."""
    if isinstance(output, Mapping):
        output = output.get("logits", next(iter(output.values())))
    scores = output[0] if isinstance(output, tuple | list) else output
    if not isinstance(scores, Tensor):
        raise InputError(f"it returns a {type(scores).__name__}, and not a tensor of logits")
    return scores


def are_probabilities(scores: Tensor) -> bool:
    return bool((scores >= 0).all() and torch.allclose(scores.sum(1), scores.new_ones(()), atol=1e-4))


def before_softmax(model: Callable[[Tensor], Any], inputs: Tensor) -> Tensor:
    """What went into the softmaxes whose outputs it returns. If there were none to see, those outputs' logarithm."""
    with _Softmaxes() as seen:
        probabilities = scores_in(model(inputs))
    rows = [
        (into.flatten(), out.flatten()) for into, out in seen.calls if out.numel() == len(out) * probabilities.shape[1]
    ]
    for chosen in (rows[-1:], rows):  # one call, or one for each part of the batch
        if chosen and torch.cat([out for _, out in chosen])[: probabilities.numel()].equal(probabilities.flatten()):
            return torch.cat([into for into, _ in chosen])[: probabilities.numel()].view(probabilities.shape)
    return probabilities.clamp_min(torch.finfo(probabilities.dtype).tiny).log()


def without_softmax(script: torch.jit.ScriptModule) -> torch.jit.ScriptModule:
    """TorchScript hides its calls from `before_softmax`, but its graph can be edited."""
    frozen: torch.jit.ScriptModule = torch.jit.freeze(script)
    last = next(frozen.graph.outputs()).node()
    if last.kind() == "prim::TupleConstruct":
        last = last.inputsAt(0).node()
    if last.kind() == "aten::softmax":
        last.output().replaceAllUsesWith(last.inputsAt(0))
    return frozen


class _Softmaxes(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Tensor, Tensor]] = []  # each one's input and output

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        output = func(*args, **kwargs or {})
        if getattr(func, "__name__", "").strip("_").partition(".")[0] == "softmax":
            self.calls.append((args[0] if args else (kwargs or {})["input"], output))
        return output
